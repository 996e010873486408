import { dropFixture, expect, show, test } from "./driver";

test("a function is found, and its computed goto reaches all seven labels", async ({ page }) => {
  await dropFixture(page, "goto/a64-clang-relr.so");
  const view = await show(page, "Code");
  await view.getByLabel("Function name").fill("vm_r");
  await expect(view.getByRole("heading", { name: "vm_run" })).toBeVisible();

  const graph = view.getByRole("application");
  await graph.press("p");
  await expect(view.locator("ew-graph").getByRole("status")).toContainText("dispatch");
  const targets = view.getByLabel("Edges to");
  await expect(targets.getByRole("option", { name: "computed goto, entries" })).toHaveCount(7);
  await targets.selectOption({ index: 1 });
  await expect(view.locator("ew-graph strong")).toContainText("label");
});

test("the graph pans and zooms, and draws only what is in view", async ({ page }) => {
  await page.getByRole("button", { name: "Computed goto" }).click();
  const graph = page.getByRole("application");
  const titles = graph.locator("text.title");
  const entry = titles.filter({ hasText: "entry" });
  await page.getByRole("button", { name: "Fit" }).click();
  await expect(titles).toHaveCount(11);

  await page.getByRole("button", { name: "Entry" }).click();
  const left = async () => Math.round((await entry.boundingBox())?.x ?? NaN);
  const before = await left();
  await page.mouse.move(700, 600);
  await page.mouse.down();
  await page.mouse.move(760, 600);
  await page.mouse.up();
  await expect.poll(left).toBe(before + 60);

  for (let i = 0; i < 6; i++) await graph.press("+");
  await graph.press("Home");
  await expect(entry).toBeVisible();
  expect(await titles.count()).toBeLessThan(5);
});

test("a machine without a decoder says so", async ({ page }) => {
  await dropFixture(page, "dwarf/tls-s390x.o");
  const view = await show(page, "Code");
  await view.getByRole("row").nth(1).click();
  await expect(view.getByRole("alert")).toContainText(/390/);
});
