import { readFileSync } from "node:fs";
import { buildLibrary, compile, download, drop, dropFixture, expect, show, test, visit } from "./driver";

test("a function is found, and its computed goto reaches all seven labels", async ({ page }) => {
  await dropFixture(page, "goto/a64-clang-relr.so");
  const view = await show(page, "Code");
  await view.getByLabel("Function name").fill("vm_r");
  await expect(view.getByRole("heading", { name: "vm_run" })).toBeVisible();

  const graph = view.getByRole("application");
  await graph.press("p");
  await expect(view.locator("ew-graph").getByRole("status")).toContainText("dispatch");
  const targets = view.getByLabel("Edges to", { exact: true });
  await expect(targets.getByRole("option", { name: "computed goto, entries" })).toHaveCount(7);
  await view.getByLabel("Search edges to").fill("3");
  await expect(targets.getByRole("option")).toHaveText(["1 of 7 blocks", /entries 3$/]);
  await targets.selectOption({ index: 1 });
  await expect(view.locator("ew-graph strong")).toContainText(/label.*\[3\]/);
});

test("the graph pans and zooms, and draws only what is in view", async ({ page }) => {
  await page.getByRole("button", { name: "Computed goto" }).click();
  await visit(page, { view: "code", function: "vm_run" });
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

  await page.locator(".minimap").click({ position: { x: 5, y: 40 } });
  await expect(entry).toBeHidden();
  expect(readFileSync(await download(page, "Save SVG"), "utf8")).toMatch(/<svg.*dispatch/s);
  expect(readFileSync(await download(page, "Save DOT"), "utf8")).toContain("digraph");

  await page.getByLabel("Overlay").selectOption("heat");
  await page.getByRole("button", { name: "Fit" }).click();
  await expect(graph.locator('[data-heat="5"]')).toHaveAttribute("d", /^M/);
  await expect(entry).toContainText(/×\d+/);
});

test("a function that a link leads to is chosen in the list, however far down", async ({ page }) => {
  await drop(page, [compile(Array.from({ length: 400 }, (_, i) => `void f${i}(void) {}`).join("\n"))]);
  const view = await visit(page, { view: "code", function: "f333" });
  const chosen = view.getByRole("row", { selected: true });
  await expect(chosen).toContainText("f333");
  await view.getByLabel("Order").selectOption("name");
  await expect(view.getByRole("row", { name: /^f33 / })).toBeVisible();
  await expect(chosen).toContainText("f333");
});

test("a machine without a decoder says so", async ({ page }) => {
  await dropFixture(page, "dwarf/tls-s390x.o");
  const view = await show(page, "Code");
  await view.getByRole("row").nth(1).click();
  await expect(view.getByRole("alert")).toContainText(/390/);
});

test("a finding about signing leads to its instruction, and on to the function's other views", async ({ page }) => {
  await page.getByRole("button", { name: "Lost return-address" }).click();
  await page
    .getByRole("button", { name: /^screen\.cold.*0x401d4/ })
    .first()
    .click();
  const view = page.getByRole("tabpanel", { name: "Code" });
  await expect(view.getByLabel("Overlay")).toHaveValue("signing");
  await expect(view.locator("ew-graph strong")).toContainText("0x401d4");
  await expect(view.getByRole("application")).toContainText(
    /not signed by the unwind data, but signed with\s+; key A by the code\s+401d4/,
  );
  await expect(view.locator("path.wrong").first()).toBeVisible();
  await view.getByLabel("Overlay").selectOption("unwind");
  await expect(view.getByRole("application")).toContainText(/cfa=sp\+32 .*\s+401d4/);

  await view.getByRole("button", { name: "Unwind" }).click();
  await expect(view.getByRole("row", { name: "0x4008c" })).toContainText("signed");
  for (const mode of ["All code", "Listing"]) {
    await view.getByRole("button", { name: mode }).click();
    await expect(view.getByLabel("List of instructions").getByRole("row", { selected: true })).toContainText("0x401d4");
  }
  await view.getByRole("button", { name: "Calls" }).click();
  await view.getByRole("button", { name: "relay", exact: true }).first().click();
  await expect(view.getByRole("heading", { name: "relay" })).toBeVisible();
  await page.goBack();
  await expect(view.getByRole("heading", { name: "screen" })).toBeVisible();
});

test("a call through the PLT leads to the function, and a long name can be read whole", async ({ page }) => {
  const name = `callee_${"with_a_long_name_".repeat(12)}end`;
  await drop(page, [buildLibrary({ "a.cc": `int ${name}(int x) { return x; } int caller() { return ${name}(1); }` })]);
  const view = await visit(page, { view: "code", function: "caller" });
  const call = view.locator("text.line", { hasText: "call " });
  await call.click({ force: true });
  await expect(view.locator(".whole")).toContainText(`${name}(int)@plt`);
  await call.dblclick({ force: true });
  await expect(view.getByRole("heading")).toHaveText(`${name}(int)`);
});
