import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { download, drop, dropFixture, expect, save, show, test } from "./driver";
import { composeObject } from "./object";

test("lost debug relocations are one error, and kept ones are none", async ({ page }) => {
  await page.getByRole("button", { name: "Every name" }).click();
  await expect(page.getByText(/This file is faulty\.\s+1 error\b/)).toBeVisible();
  await expect(page.locator(".finding").first()).toContainText(/dwarf\/.*What to do/s);
  await dropFixture(page, "bpf/bpfel-dwarf5-symrel.o");
  await expect(page.getByText("No error was found")).toBeVisible();
});

/** Keeps the open file's check from its worker, so that it runs for as long as the test needs. */
function holdNextCheck(page: Page) {
  return page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (command) {
      const isCheck = document.querySelector("ew-workbench") && command.request?.includes('"method":"check"');
      if (isCheck && !globalThis.isHeld) globalThis.isHeld = true;
      else postMessage.call(this, command);
    };
  });
}

test("a finding leads to its rule, whose commands are code; backticks from a file stay", async ({ page }) => {
  await page.getByRole("button", { name: "Every name" }).click();
  const finding = page.locator(".finding").first();
  await expect(finding.locator("dd code")).toContainText(["elfwright resolve"]);
  await expect(finding).not.toContainText("`");
  await finding.getByRole("button", { name: "dwarf/" }).click();
  await expect(page.getByRole("article")).toContainText(/dwarf\/.*error.*What to do/s);
  await page.getByRole("button", { name: "dwarf/unit-header" }).click();
  await expect(page.getByRole("heading", { name: "dwarf/unit-header" })).toBeVisible();
  await page.getByRole("button", { name: "This file's findings" }).click();
  await expect(page.getByText("This file is faulty")).toBeVisible();

  await drop(page, save({ "ticks.o": composeObject({ sectionName: "`a b`", symbol: 9 }) }));
  await expect(page.locator(".leading p").first()).toContainText(".rela`a b`[0]");
});

test("a check can be cancelled and run again", async ({ page }) => {
  await holdNextCheck(page);
  await drop(page, save({ "a.o": composeObject({ relocations: 500 }) }));
  await page.waitForFunction(() => globalThis.isHeld);
  await page.getByRole("region", { name: "Summary" }).getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("alert")).toContainText("Cancelled");
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(await show(page, "Findings")).toContainText("500 relocations");
});

test("each sample opens on its diagnosis", async ({ page }) => {
  for (const [sample, rule] of Object.entries({
    "Computed goto": "hazard/relr-inside-function",
    "Three functions": "S + A - P",
    "Lost return-address": "unwind/signing-state",
    "A symbol index": "reloc/",
    "Every name": "dwarf/",
  })) {
    await page.getByRole("button", { name: sample }).click();
    await expect(page.locator(".finding, .detail").first()).toContainText(rule);
    await expect(page.locator(".guide p")).toHaveCount(2);
    await page.goBack();
  }
});

test("a link to a sample opens on its diagnosis too", async ({ page }) => {
  await page.goto("./#sample=zero");
  await expect(page.locator(".detail")).toContainText("S + A - P");
});

test("a pasted report links to the manual only where others can reach it", async ({ page, context, baseURL }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const copyFrom = async (tab: Page, site = "./") => {
    await tab.goto(`${site}#sample=symbol&view=findings`);
    await tab.getByRole("button", { name: "Copy as Markdown" }).click();
    await tab.getByText("Copied").waitFor();
    return tab.evaluate(() => navigator.clipboard.readText());
  };
  expect(await copyFrom(page)).not.toContain("Manual");

  // Playwright answers for this host from our own server, so nothing leaves the machine.
  const site = "https://elfwright.test/";
  await context.route(`${site}**`, async (route) =>
    route.fulfill({ response: await route.fetch({ url: route.request().url().replace(site, `${baseURL}`) }) }),
  );
  const hosted = await context.newPage();
  const [, address = ""] = /Manual:\*\* <(.*)>/.exec(await copyFrom(hosted, site)) ?? [];
  await hosted.goto(address);
  await expect(hosted.getByRole("heading", { name: "reloc/symbol-index" })).toBeVisible();
});

test("findings are filtered, copied and saved", async ({ page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Lost return-address" }).click();
  await page.getByLabel("Severity").selectOption("error");
  await expect(page.locator(".finding .badge")).toHaveText(["error", "error"]);
  await page.getByLabel("Family").selectOption("dwarf");
  await expect(page.getByText("No finding matches")).toBeVisible();

  await page.getByRole("button", { name: "Copy as Markdown" }).click();
  await page.getByText("Copied").waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain("#### error: `unwind/signing-state`");
  const saved = async (button: string) => JSON.parse(readFileSync(await download(page, button), "utf8"));
  expect((await saved("Save JSON")).findings[0].rule).toBe("unwind/signing-state");
  expect((await saved("Save SARIF")).runs[0].results[0].ruleId).toBe("unwind/signing-state");
});
