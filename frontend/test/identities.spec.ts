// A link leads to the very thing that it names, and the URL holds the whole place.
import type { Page } from "@playwright/test";
import { buildLibrary, drop, dropFixture, expect, fixture, save, show, test, visit } from "./driver";
import { composeArchive, composeObject } from "./object";

const LIBRARY = "goto/x64-gcc-relr.so";

const TWINS = {
  "a.c": `#include <stdlib.h>
    struct state { char small; }; struct in_a { struct state s; } a;
    static int helper(void) { return 1; }
    void *malloc_usable_size_of(void) { return malloc(helper()); }`,
  "b.c": `struct state { long large[4]; }; struct in_b { struct state s; } b;
    __thread int zeroed; int counter;
    static int helper(void) { return zeroed + 0x4242; }
    int second(void) { return helper() + counter; }`,
};

const chosenRow = (page: Page) => page.getByRole("tabpanel").getByRole("row", { selected: true });

test("two files of one name are both kept, however little they differ", async ({ page }) => {
  // The difference lies between the parts that the fingerprint reads.
  const padded = Buffer.concat([fixture(LIBRARY), Buffer.alloc(20_000_000)]);
  const patched = Buffer.from(padded).fill(0x5a, 0x20000, 0x20001);
  const [first = "", second = ""] = save({ "one/a.so": padded, "two/a.so": patched });
  const byte = page.locator("mark").first();
  await drop(page, [first]);
  await visit(page, { view: "bytes", offset: "20000" });
  await expect(byte).toHaveText("00");
  await drop(page, [second]);
  await expect(page).toHaveTitle(/^a\.so \(2\)/);
  await visit(page, { view: "bytes", offset: "20000" });
  await expect(byte).toHaveText("5a");
  await page.goBack();
  await page.goBack();
  await expect(byte).toHaveText("00");

  await page.goto("./#file=a.so&view=bytes&offset=20000");
  await page.getByRole("button", { name: "a.so (2)" }).click();
  await expect(byte).toHaveText("5a");

  await page.reload();
  await dropFixture(page, LIBRARY);
  await expect(page.getByText("No error was found")).toBeVisible();
});

test("a link says when the file is not the one that it was made from", async ({ page }) => {
  await page.goto("./#file=x64-gcc-relr.so&id=0badf00d&view=symbols");
  await dropFixture(page, LIBRARY);
  await expect(page.getByText("made from another file named x64-gcc-relr.so")).toBeVisible();
});

test("two profiles of one name are both used", async ({ page }) => {
  await dropFixture(page, LIBRARY);
  await page.getByRole("tablist").waitFor();
  const profiles = page.getByRole("region", { name: "Optimise" }).getByRole("listitem");
  for (const count of [1, 2]) {
    await drop(page, save({ [`${count}/perf.fdata`]: `1 vm_run 0 1 scramble 0 0 ${count}\n` }));
    await expect(profiles).toHaveCount(count);
  }
  await expect(profiles).toHaveText([/^perf\.fdata /, /^perf\.fdata \(2\)/]);
});

test("a name that two functions share is a choice, and a link leads to its own", async ({ page }) => {
  await drop(page, [buildLibrary(TWINS)]);
  const view = await visit(page, { view: "code", function: "helper" });
  await view.getByRole("listitem").filter({ hasText: "from b.c" }).getByRole("button").click();
  await expect(view.getByRole("application")).toContainText("0x4242");

  const box = page.getByRole("combobox", { name: "Go to" });
  await box.fill("helper");
  await box.press("Enter");
  await page.getByRole("listitem").filter({ hasText: "from a.c" }).getByRole("button").click();
  await expect(view.getByRole("application")).toContainText("$0x1,");
});

test("links lead to their own section and symbol", async ({ page }) => {
  await drop(page, [buildLibrary(TWINS, "-Wl,--emit-relocs")]);
  const view = await visit(page, { view: "sections" });
  await view
    .getByRole("row", { name: / \.tbss / })
    .getByRole("link")
    .last()
    .click();
  await expect(view).toContainText("The section .tbss has no bytes");

  for (const [name, section] of Object.entries({ zeroed: ".tbss", counter: ".bss" })) {
    await visit(page, { view: "symbols", table: ".dynsym", name });
    await view.getByRole("link", { name }).click();
    await expect(view).toContainText(`The section ${section} has no bytes`);
    await expect(page.getByRole("alert")).toHaveCount(0);
  }

  await visit(page, { view: "relocations", table: ".rela.debug_aranges", symbol: ".debug_info", chosen: "1" });
  await chosenRow(page).getByRole("link").last().click();
  await expect(page.getByRole("region", { name: "The chosen entry" })).toContainText("b.c");

  await visit(page, { view: "relocations", table: ".rela.plt", symbol: "malloc@GLIBC" });
  await view.getByRole("link", { name: "malloc", exact: true }).click();
  await expect(chosenRow(page)).toContainText(/malloc@GLIBC.*UNDEF/s);
});

test("a filter matches names as they are shown and as they are stored", async ({ page }) => {
  await drop(page, [buildLibrary({ ...TWINS, "c.cc": "namespace n { int f(int x) { return x; } }" })]);
  for (const [name, shown] of Object.entries({ "malloc@GLIBC_": /^malloc@GLIBC/, _ZN1n1fEi: "n::f(int)" })) {
    const view = await visit(page, { view: "symbols", name });
    await expect(view.getByRole("link", { name: shown })).toHaveCount(2);
  }
});

test("a finding in an archive leads to its place in its member, and a filter to any member", async ({ page }) => {
  const members = Array.from({ length: 12 }, (_, i) => [`m${i}.o`, composeObject({ symbol: 90 + i })]);
  await drop(page, save({ "lib.a": composeArchive(Object.fromEntries(members)) }));
  const view = await show(page, "Findings");
  await view.getByRole("button", { name: "m3.o: .rela" }).click();
  await expect(chosenRow(page)).toContainText("bad symbol index 93");
  await page.goBack();
  await view.getByLabel("Filter").fill("m11.o");
  await view.getByRole("button", { name: "m11.o", exact: true }).click();
  await expect(page).toHaveTitle(/m11\.o/);
  await expect(view.locator(".finding")).toContainText("101");
});

test("a chosen row, block or DIE comes back after Back and after a reload", async ({ page }) => {
  await page.getByRole("button", { name: "Three functions" }).click();
  const view = page.getByRole("tabpanel");
  const comesBack = async (text: string, chosen = chosenRow(page)) => {
    await expect(chosen).toContainText(text);
    await show(page, "Overview");
    await page.goBack();
    await page.reload();
    await expect(chosen).toContainText(text);
  };
  for (const [name, cell] of Object.entries({
    relocations: ".rela.eh_frame[0]",
    symbols: ".symtab[3]",
    sections: "RELA",
  })) {
    await visit(page, { view: name, table: name === "relocations" ? ".rela.eh_frame" : "" });
    await view.getByRole("gridcell", { name: cell, exact: true }).first().click();
    await comesBack(cell);
  }

  await visit(page, { view: "code", function: "third" });
  await view.getByRole("application").press("p");
  await comesBack((await view.locator("ew-graph strong").textContent()) ?? "", view.locator("ew-graph strong"));

  await visit(page, { view: "dwarf", tag: "subprogram" });
  await view.getByRole("row", { name: "second" }).click();
  const entry = view.getByRole("region", { name: "The chosen entry" });
  await entry
    .getByRole("button", { name: /int|long/ })
    .first()
    .click();
  await expect(entry.getByRole("heading")).toContainText("base_type");
  await page.goBack();
  await comesBack("subprogram second");
  await expect(entry.getByRole("heading")).toHaveText("DW_TAG_subprogram second");
});

test("a filter that a link sets is shown, and can be cleared", async ({ page }) => {
  await page.goto("./#sample=goto&view=relocations&type=RELATIVE&table=dynamic");
  const view = page.getByRole("tabpanel");
  await expect(view.getByLabel("Relocation type")).toHaveValue("RELATIVE");
  await expect(view.getByLabel("Relocation table")).toHaveValue("dynamic");
  await view.getByLabel("Relocation type").selectOption("");
  await expect(view).toContainText("R_X86_64_GLOB_DAT");

  await page.goto("./#sample=names&view=findings&text=nothing+has+this");
  await expect(view).toContainText("No finding matches");
  await view.getByLabel("Filter").fill("");
  await expect(view.locator(".finding")).toHaveCount(1);
});

test("a field leads to its own struct, a name offers both, and typedefs and enums are found", async ({ page }) => {
  const extra = "typedef struct _ts { int id; } ThreadState; ThreadState *t; enum colour { RED = -1, BLUE = 7 } c;";
  await drop(page, [buildLibrary({ ...TWINS, "c.c": extra })]);
  const view = await visit(page, { view: "types", name: "in_b" });
  const sheet = view.getByRole("region", { name: "The chosen type" });
  await sheet.getByRole("button", { name: "struct state" }).click();
  await expect(sheet.getByRole("row", { name: "large" })).toBeVisible();
  await visit(page, { view: "types", name: "state" });
  await expect(sheet.getByRole("listitem")).toHaveText([/1 byte, at .*a\.c/, /32 bytes, at .*b\.c/]);

  await view.getByLabel("Type name").fill("ThreadState");
  await expect(sheet.getByRole("heading")).toHaveText("struct _ts");
  await view.getByLabel("Type name").fill("colour");
  await expect(sheet.getByRole("row")).toHaveText([/Value/, /-1\s*RED/, /7\s*BLUE/]);
});
