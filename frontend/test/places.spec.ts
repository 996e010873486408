import { dropFixture, expect, show, test } from "./driver";

const LIBRARY = "goto/x64-gcc-relr.so";

test("one box goes to any name or address, and the URL keeps the place", async ({ page }) => {
  await dropFixture(page, LIBRARY);
  const box = page.getByRole("combobox", { name: "Go to" });
  const go = async (text: string) => {
    await box.fill(text);
    await box.press("Enter");
  };
  await page.getByRole("tab", { name: "Overview" }).press("/");
  await page.keyboard.type("scram");
  await page.getByRole("option", { name: "scramble function" }).click();
  await expect(page.getByRole("heading", { name: "scramble" })).toBeVisible();

  await go("no_such_name");
  await expect(page.getByRole("alert")).toContainText("no_such_name");
  await go(" 0X3E10 ");
  const marked = page.locator("mark").first();
  await expect(marked).toHaveText("90");
  await expect(page.getByRole("row", { selected: true })).toContainText("labels.0+0x10");

  await page.goBack();
  await expect(page.getByRole("heading", { name: "scramble" })).toBeVisible();
  await page.goForward();
  await expect(marked).toBeVisible();

  await page.reload();
  await expect(page.getByRole("status")).toContainText("x64-gcc-relr.so");
  await dropFixture(page, LIBRARY);
  await expect(marked).toHaveText("90");
});

test("sections, the dynamic table and symbols are links", async ({ page }) => {
  await dropFixture(page, LIBRARY);
  await (await show(page, "Sections")).getByRole("link", { name: ".dynsym" }).click();
  await expect(page.getByText("6 symbols")).toBeVisible();
  await page.getByRole("link", { name: "vm_run" }).click();
  await page.locator("text.line", { hasText: "labels.0" }).dblclick({ force: true });
  await expect(page.getByRole("row", { selected: true })).toContainText("labels.0");

  const view = await show(page, "Sections");
  await view.getByRole("button", { name: "Dynamic table" }).click();
  await view
    .getByRole("row", { name: /^DT_INIT 0x/ })
    .getByRole("link")
    .click();
  await expect(page.getByRole("heading", { name: "_init" })).toBeVisible();
});
