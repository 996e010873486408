import { dropFixture, expect, show, test } from "./driver";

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
