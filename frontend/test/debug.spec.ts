import { compile, drop, dropFixture, expect, show, test, visit } from "./driver";

test("the tree of DIEs opens, is searched, and leads to a layout and to lines", async ({ page }) => {
  await dropFixture(page, "bpf/bpfel-dwarf5-symrel.o");
  const view = await show(page, "DWARF");
  const entry = view.getByRole("region", { name: "The chosen entry" });
  await expect(view.getByText("1 DIE", { exact: true })).toBeVisible();
  await view.getByRole("row", { name: "compile_unit" }).click();
  await view.getByRole("row", { name: "subprogram weigh" }).waitFor();
  await view.getByRole("grid").press("ArrowLeft");
  await expect(view.getByRole("row")).toHaveCount(2);

  await view.getByLabel("Name", { exact: true }).fill("total");
  await expect(entry.getByRole("heading")).toHaveText("DW_TAG_member total");
  await entry.getByRole("button", { name: "Show in the tree" }).click();
  await expect(view.getByRole("row", { name: "▾ structure_type sample" })).toBeVisible();
  await entry.getByRole("button", { name: "long" }).click();
  await expect(view.getByRole("row", { selected: true })).toContainText("base_type");
  await page.goBack();
  await expect(view.getByRole("row", { selected: true })).toContainText("member total");

  await view.getByRole("row", { name: "structure_type sample" }).click();
  await entry.getByRole("button", { name: "sample", exact: true }).click();
  const picture = page.getByRole("img", { name: "byte by byte" }).first();
  await expect(picture.getByTitle(/ at /)).toHaveText(["kind", "hole", "count", "total"]);
  const width = async (name: string) => (await picture.getByText(name).boundingBox())?.width ?? NaN;
  expect((await width("hole")) / (await width("kind"))).toBeCloseTo(3, 1);

  await show(page, "DWARF");
  await view.getByRole("button", { name: "Lines and addresses" }).click();
  await view.getByLabel("Look up an address").fill("0X20");
  await expect(view.locator(".look-up")).toContainText(/classify.*record\.c:\d+/s);
  await expect(view.getByText("1 line row")).toBeVisible();
});

test("a struct's fields are listed up to the limit, and past it the page says so", async ({ page }) => {
  const struct = (count: number) =>
    `struct s${count} { char ${Array.from({ length: count }, (_, i) => `m${i}`)}; } v${count};`;
  await drop(page, [compile(struct(2000) + struct(2001))]);
  for (const count of [2000, 2001]) {
    const view = await visit(page, { view: "types", name: `s${count}` });
    await expect(view.locator("h2")).toHaveText(`struct s${count}`);
    await expect(view.locator(".sheet tr")).toHaveCount(1 + 2000);
    await expect(view.getByText("These are the first 2,000 of 2,001")).toHaveCount(count - 2000);
  }
});
