import { drop, dropFixture, expect, save, show, test } from "./driver";
import { composeObject } from "./object";

test("filters narrow the list, and a bad one says why", async ({ page }) => {
  await dropFixture(page, "goto/x64-gcc-relr.so");
  const view = await show(page, "Relocations");
  await view.getByLabel("Relocation table").selectOption(".relr.dyn");
  await view.getByLabel("Target").fill("vm_run");
  await expect(view.getByText("7 relocations")).toBeVisible();
  await expect(view.getByRole("gridcell", { name: /^vm_run\+0x/ })).toHaveCount(7);
  await view.getByLabel("Order").selectOption("target");
  await expect(view.getByRole("link", { name: /^vm_run/ })).toHaveText(
    ["20", "30", "50", "70", "80", "a0", "c0"].map((at) => `vm_run+0x${at}`),
  );

  await view.getByRole("gridcell", { name: ".relr.dyn[4]" }).click();
  const word = view.getByRole("region", { name: "Its RELR word" });
  await expect(word.getByRole("img")).toHaveText("1".repeat(9).padEnd(64, "0"));
  await expect(word.getByRole("listitem")).toHaveCount(8);
  await expect(word.locator("li.current")).toContainText(/bit 4\s+0x3e10/);

  await view.getByLabel("Target").fill("no_such_name");
  await expect(view.getByRole("alert")).toContainText("no_such_name");
  await view.getByLabel("Target").fill("");
  await view.getByLabel("Relocation type").selectOption("R_X86_64_PC32");
  await expect(view.getByText("No relocation to show")).toBeVisible();
});

test("millions of rows scroll to the last, by keys, scroll bar and wheel", async ({ page }) => {
  await drop(page, save({ "large.o": composeObject({ relocations: 3_000_000 }) }));
  const view = await show(page, "Relocations");
  const grid = view.getByRole("grid");
  const row = (index: number) => grid.getByRole("row", { name: `.rela.data[${index}]` });
  await expect(view.getByText("3,000,000 relocations")).toBeVisible();
  await expect(row(0)).toBeVisible();

  await grid.hover();
  await page.mouse.wheel(0, 120);
  await expect(row(0)).toBeHidden();
  await expect(row(7)).toBeVisible();

  await grid.evaluate((element) => element.scrollTo(0, element.scrollHeight));
  await expect(row(2_999_999)).toBeInViewport({ ratio: 0.9 });
  await expect(row(2_999_999)).toContainText(`.data+0x${(8 * 2_999_999).toString(16)}`);

  for (const [keys, index] of [
    [["Home"], 0],
    [["End"], 2_999_999],
    [Array(40).fill("ArrowUp"), 2_999_959],
  ] as const) {
    for (const key of keys) await grid.press(key);
    await expect(row(index)).toHaveAttribute("aria-selected", "true");
    await expect(row(index)).toBeInViewport({ ratio: 0.9 });
  }
  expect(await grid.getByRole("row").count()).toBeLessThan(50);
});

test("a finding leads to the relocation at fault", async ({ page }) => {
  await page.getByRole("button", { name: "A symbol index out of range" }).click();
  await page.getByRole("button", { name: ".rela.text[28]" }).first().click();
  await expect(page.getByRole("row", { selected: true })).toContainText("bad symbol index");
  await page.getByRole("button", { name: "Show the whole table" }).click();
  await expect(page.getByRole("row", { name: ".rela.text[0]" })).toBeVisible();
});

test("a long name is shortened, but not its offset", async ({ page }) => {
  await drop(page, save({ "long.o": composeObject({ sectionName: `.data.${"long".repeat(50)}`, relocations: 2 }) }));
  const row = (await show(page, "Relocations")).getByRole("row").last();
  await expect(row).toContainText(/…\[1\].*…\+0x8/);
  await expect(row.getByTitle(`.rela.data.${"long".repeat(50)}[1]`)).toBeVisible();
});

test("a narrow window keeps the target in view", async ({ page }) => {
  await page.getByRole("button", { name: "Three functions" }).click();
  await expect(page.getByRole("columnheader")).toHaveCount(6);
  await page.setViewportSize({ width: 800, height: 600 });
  await expect(page.getByRole("columnheader")).toHaveText(["Table", "Place", "Type", "Target"]);
  await expect(page.getByRole("columnheader", { name: "Target" })).toBeInViewport({ ratio: 1 });
});

test("the chosen row is worked out", async ({ page }) => {
  await page.getByRole("button", { name: "Three functions" }).click();
  await page.getByRole("button", { name: "Show the whole table" }).click();
  await expect(page.getByText("3 relocations")).toBeVisible();
  await page.getByRole("gridcell", { name: ".rela.eh_frame[1]" }).click();
  const detail = page.getByRole("region", { name: "The chosen relocation" });
  await expect(detail).toContainText(".eh_frame+0x38");
  await expect(detail).toContainText("S + A - P");
  await page.getByLabel("Relocation table").selectOption("");
  await expect(detail).toBeHidden();
});
