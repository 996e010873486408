// What must hold in every view.
import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { drop, expect, save, show, test } from "./driver";
import { composeArchive, composeObject } from "./object";

/** Opens an archive, and a member of it, and calls `inspect` on each view once it has content. */
async function tour(page: Page, names: object, inspect: (view: string) => Promise<void>) {
  const members = { "<i>bad.o": composeObject({ ...names, symbol: 9 }), "<b>good.o": composeObject(names) };
  await drop(page, save({ "<u>lib.a": composeArchive(members) }));
  await page.getByRole("row", { name: "good.o" }).waitFor();
  await inspect("Members");
  await (await show(page, "Findings")).getByText("What to do").first().waitFor();
  await inspect("Findings");
  await show(page, "Members");
  await page.getByRole("row", { name: "good.o" }).click();
  await page.getByText("No error was found").waitFor();
  await inspect("Overview");
  await (await show(page, "Relocations")).getByRole("row").nth(1).click();
  await page.getByText("Formula").waitFor();
  await inspect("Relocations");
  await (await show(page, "Code")).getByRole("application").press("n");
  await inspect("Code");
}

test("markup and control characters in names are shown as text", async ({ page }) => {
  const hostile = '"><img src=x onerror=alert(1)>\x1b[2J\n\u202e';
  const shown = '"><img src=x onerror=alert(1)>\\x1b[2J\\x0a\\u{202e}';
  await tour(page, { functionName: hostile, sectionName: hostile }, async (name) => {
    const view = page.getByRole("tabpanel", { name });
    await expect(view).toContainText(name === "Members" ? "<b>good.o" : shown);
    await expect(page.locator("main img, b, i, u")).toHaveCount(0);
    expect(await view.textContent()).not.toContain("\u202e");
  });
});

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 800],
] as const) {
  test(`no view has an axe violation or overflows: ${colorScheme}, ${width} pixels`, async ({ page }) => {
    test.slow();
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 600 });
    const inspect = async (view: string) => {
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const found = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      expect.soft(found, view).toEqual([]);
      expect.soft(await page.locator("main").evaluate((main) => main.scrollWidth), view).toBeLessThanOrEqual(width);
    };
    await inspect("Start");
    await tour(page, {}, inspect);
  });
}

test("the keyboard alone leads from the start page to an explained relocation", async ({ page }) => {
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab", "Tab", "Tab", "Tab", "Enter");
  await expect(page.getByRole("tab", { name: "Code" })).toBeFocused();
  await press("ArrowLeft");
  await expect(page.getByRole("row", { name: ".rela.dyn[0]" })).toBeVisible();
  await press(...Array(6).fill("Tab"), "ArrowDown");
  await expect(page.getByRole("region", { name: "The chosen relocation" })).toContainText("__cxa_finalize");
});
