import { execFileSync } from "node:child_process";
import { readFileSync, truncateSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { drop, expect, save, test } from "./driver";

const member = (name: string) => execFileSync("tar", ["-xzOf", "testdata/crash/sample/shop.tar.gz", name]);
const framesOf = (page: Page) => page.getByRole("list", { name: "Frames" }).getByRole("listitem");

test("the sample shows a stack, variables only when asked, and each frame's code", async ({ page }) => {
  await page.getByRole("button", { name: "A core dump" }).click();
  await expect(page.getByRole("region", { name: "Summary" })).toContainText(/SIGSEGV.*null pointer.*sub 0x8/s);
  await expect(framesOf(page)).toHaveText([/discounted\s+inlined.*shop.c:27/s, /total/, /checkout/, /main/, /_start/]);
  await expect(page.getByText("SUMMER")).toHaveCount(0);
  await framesOf(page).nth(1).getByRole("button", { name: "Variables" }).click();
  await expect(page.getByRole("table", { name: "Variables" })).toContainText(/"Ada".*"SUMMER".*134.75/s);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await framesOf(page).nth(2).getByRole("button", { name: "checkout" }).click();
  await expect(page.getByRole("tab", { name: "Code" })).toHaveAttribute("aria-selected", "true");
  await expect(page.getByRole("tabpanel")).toContainText(/call.*total/s);
  await page.goBack();
  await expect(page.getByRole("table", { name: "Variables" })).toBeVisible();
});

test("a core of 10 GB asks for its program, and takes it", async ({ page }) => {
  const [core, shop] = save({ core: member("shop.core"), shop: member("shop") });
  truncateSync(core, 10 * 2 ** 30);
  await drop(page, [core]);
  await expect(page.getByRole("region", { name: "Modules" })).toContainText(/shop.*[\da-f]{40}.*missing: file/s);
  await page.setViewportSize({ width: 400, height: 400 });
  const problems = page.getByRole("tabpanel").getByRole("status");
  expect(await problems.evaluate(({ scrollHeight, clientHeight }) => scrollHeight - clientHeight)).toBe(0);
  await drop(page, [shop]);
  await expect(framesOf(page).first()).toContainText("discounted");
  await expect(page.getByRole("region", { name: "Modules" })).toContainText("matched by build id");
});

test("pasted text is read if it holds a backtrace", async ({ page }) => {
  const paste = (text: string) =>
    page.evaluate((text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, text);
  await drop(page, save({ shop: member("shop") }));
  await page.getByRole("tablist").waitFor();
  await paste("only words");
  await expect(page.getByRole("status").filter({ hasText: "no backtrace" })).toBeVisible();
  await paste("> #0  0x00000000004010e4 in ?? ()\r\n> #1  0x0000000000401127 in ?? ()\r\n> #2  0x1 in <img src=x> ()");
  await expect(framesOf(page)).toHaveText([/discounted/, /total/, /checkout.*shop.c:38/s, /<img src=x>/]);
  await expect(page.getByRole("tab")).toHaveText(["Crash"]);
});

test("debuginfod is asked only after a click that names it", async ({ page }) => {
  const [core, shop] = save({ core: member("shop.core"), shop: member("shop") });
  const asked: string[] = [];
  await page.route("**/buildid/**", (route) => {
    asked.push(route.request().url().replace(/.*\//, ""));
    return route.fulfill({ body: readFileSync(shop) });
  });
  await drop(page, [core]);
  const { origin, host } = new URL(page.url());
  await page.getByLabel("A debuginfod server").fill(origin);
  const button = page.getByRole("button", { name: `Ask ${host} for what is missing` });
  await expect(button).toBeEnabled();
  expect(asked).toEqual([]);
  await button.click();
  await expect(framesOf(page).first()).toContainText("shop.c:27");
  expect(asked).toEqual(["executable", "debuginfo"]);
});
