// What must hold in every view.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { drop, expect, save, show, test, visit } from "./driver";
import { composeArchive, composeObject } from "./object";

const HOSTILE = '"><img src=x onerror=alert(1)>\x1b[2J\n\u202e';
const SHOWN = '"><img src=x onerror=alert(1)>\\x1b[2J\\x0a\\u{202e}';

/** A place in each view of the library that `buildLibrary` makes, and what shows that it has loaded. */
const PLACES: [Record<string, string>, string][] = [
  [{ view: "overview" }, ".verdict"],
  [{ view: "findings" }, ".coverage"],
  [{ view: "findings", rule: "dwarf/lost-relocations" }, "article"],
  [{ view: "relocations", symbol: "img", type: "PLT32" }, ".term"],
  [{ view: "code", function: HOSTILE, overlay: "unwind" }, "text.remark"],
  [{ view: "code", mode: "all", lines: "on" }, "ew-disassembly td"],
  [{ view: "code", function: "caller", mode: "calls" }, ".pair li"],
  [{ view: "code", function: "caller", mode: "unwind" }, ".sheet td"],
  [{ view: "dwarf", search: "img" }, "td"],
  [{ view: "dwarf", mode: "lines", address: "caller+0" }, ".look-up"],
  [{ view: "types", contains: "img" }, ".bytemap"],
  [{ view: "sections" }, "td"],
  [{ view: "symbols", name: "img" }, "td"],
  [{ view: "bytes", offset: "10" }, "mark"],
  [{ view: "compare" }, ".well"],
  [{ view: "rewrite" }, ".card"],
];

/** A library in which a function, a section, a struct and a member have the hostile name. */
function buildLibrary(): Buffer {
  const name = "N".repeat(Buffer.byteLength(HOSTILE));
  const source = `struct ${name} { char ${name}; long b; } value __attribute__((section(".${name}"))) = { 1 };
    long ${name}(long x) { return x ? value.b : 0; }
    long caller(void) { return ${name}(2) + 1; }`;
  const [path = ""] = save({ built: "" });
  execFileSync(
    "gcc",
    ["-xc", "-", "-g", "-gz=none", "-fPIC", "-shared", "-nostdlib", "-Wl,-q,--hash-style=sysv", "-o", path],
    { input: source },
  );
  return Buffer.from(readFileSync(path, "latin1").replaceAll(name, Buffer.from(HOSTILE).toString("latin1")), "latin1");
}

/** Opens an archive, and a member of it, and calls `inspect` on each view once it has content. */
async function tour(page: Page, inspect: (view: string) => Promise<void>) {
  const members = { "<i>bad.o": composeObject({ sectionName: HOSTILE, symbol: 9 }), "<b>good.so": buildLibrary() };
  await drop(page, save({ "<u>lib.a": composeArchive(members) }));
  await page.getByRole("row", { name: "good.so" }).waitFor();
  await inspect("members");
  await (await show(page, "Findings")).getByText("What to do").first().waitFor();
  await inspect("archive findings");
  await show(page, "Members");
  await page.getByRole("row", { name: "good.so" }).click();
  await page.getByRole("tab", { name: "Overview" }).waitFor();
  for (const [place, loaded] of PLACES) {
    await (await visit(page, place)).locator(loaded).first().waitFor();
    await inspect([place.view, place.mode].filter(Boolean).join(" "));
  }
}

test("markup and control characters in names are shown as text", async ({ page }) => {
  await page.setViewportSize({ width: 1900, height: 900 });
  const nameless = ["members", "findings", "code unwind", "dwarf lines", "compare", "rewrite", "overview"];
  await tour(page, async (name) => {
    const view = page.getByRole("tabpanel");
    if (!nameless.includes(name)) await expect(view, name).toContainText(SHOWN);
    await expect(page.locator("main img, b, i, u"), name).toHaveCount(0);
    for (const character of ["\u202e", "\x1b"])
      expect(await page.locator("body").textContent(), name).not.toContain(character);
  });
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 400],
] as const) {
  test(`no view has an axe violation or overflows: ${colorScheme}, ${width} pixels`, async ({ page }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 600 });
    const faults = async () => {
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const found = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      const overflows = (await page.locator("main").evaluate((main) => main.scrollWidth)) > width;
      return overflows ? [...found, "it overflows"] : found;
    };
    // axe takes many turns, and may catch a view that is still being drawn. A real fault stays.
    const inspect = (view: string) => expect.poll(faults, view).toEqual([]);
    await inspect("Start");
    await tour(page, inspect);
    await page.goto("./#sample=signing&view=compare&function=screen");
    await page.getByText("Rewritten, at").waitFor();
    await page.getByRole("combobox", { name: "Go to" }).fill("scr");
    await page.getByRole("option", { name: "screen function" }).waitFor();
    await inspect("two graphs");
  });
}

test("the keyboard alone leads from the start page to a relocation, and along its link", async ({ page }) => {
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Tab", "Tab", "Tab", "Enter");
  await expect(page.getByRole("tab", { name: "Findings" })).toBeFocused();
  await press("ArrowRight");
  await expect(page.getByRole("row", { name: ".rela.dyn[0]" })).toBeVisible();
  await press(...Array(8).fill("Tab"), "ArrowDown");
  await expect(page.getByRole("region", { name: "The chosen relocation" })).toContainText("__cxa_finalize");
  await press("ArrowRight", "ArrowRight", "Enter");
  await expect(page.getByRole("tab", { name: "Symbols" })).toBeFocused();
  await expect(page.getByRole("row", { selected: true })).toContainText("__cxa_finalize");
});
