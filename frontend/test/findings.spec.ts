import { readFileSync } from "node:fs";
import { download, drop, dropFixture, expect, save, show, test } from "./driver";
import { composeObject } from "./object";

test("lost debug relocations are one error, and kept ones are none", async ({ page }) => {
  await page.getByRole("button", { name: "Every name" }).click();
  await expect(page.getByText(/This file is faulty\.\s+1 error\b/)).toBeVisible();
  await expect(page.locator("details").first()).toContainText(/dwarf\/.*What to do/s);
  await dropFixture(page, "bpf/bpfel-dwarf5-symrel.o");
  await expect(page.getByText("No error was found")).toBeVisible();
});

test("a check can be cancelled and run again", async ({ page }) => {
  const files = save({ "large.o": composeObject({ relocations: 500_000 }) });
  // A person could be too slow for this check; an observer cannot.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const cancel = document.querySelector<HTMLElement>("main .progress button");
      if (cancel) observer.disconnect();
      cancel?.click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await drop(page, files);
  await expect(page.getByRole("alert")).toContainText("Cancelled");
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(await show(page, "Findings")).toContainText("500000 relocations");
});

test("each sample opens on its diagnosis", async ({ page }) => {
  for (const [sample, rule] of Object.entries({
    "Computed goto": "hazard/relr-inside-function",
    "Three functions": "S + A - P",
    "Signed, but": "unwind/signing-state",
    "A symbol past": "reloc/",
    "Every name": "dwarf/",
  })) {
    await page.getByRole("button", { name: sample }).click();
    await expect(page.locator("details, .detail").first()).toContainText(rule);
    await page.goBack();
  }
});

test("findings are filtered, copied and saved", async ({ page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Signed, but" }).click();
  await page.getByLabel("Severity").selectOption("error");
  await expect(page.locator("details")).toHaveCount(1);
  await page.getByLabel("Family").selectOption("dwarf");
  await expect(page.getByText("No finding passes")).toBeVisible();

  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  await page.getByText("Copied").waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain("#### error: `unwind/signing-state`");
  const saved = async (button: string) => JSON.parse(readFileSync(await download(page, button), "utf8"));
  expect((await saved("Save JSON")).findings[0].rule).toBe("unwind/signing-state");
  expect((await saved("Save SARIF")).runs[0].results[0].ruleId).toBe("unwind/signing-state");
});
