import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { download, drop, expect, save, show, test } from "./driver";
import { composeObject } from "./object";

test("a long check is shared among workers and agrees with the command", async ({ page }) => {
  const [path = ""] = save({ "large.o": composeObject({ relocations: 2_000_000, symbol: 99 }) });
  await page.evaluate(() => {
    Object.defineProperty(navigator, "hardwareConcurrency", { value: 3 });
    const { postMessage } = Worker.prototype;
    globalThis.sharers = new Set();
    Worker.prototype.postMessage = function (command) {
      if (command.request?.includes('"method":"checkTask"')) globalThis.sharers.add(this);
      postMessage.call(this, command);
    };
  });
  await drop(page, [path]);
  await expect(await show(page, "Findings")).toContainText("2,000,000 times");
  const saved = JSON.parse(readFileSync(await download(page, "Save JSON"), "utf8"));
  expect(await page.evaluate(() => globalThis.sharers.size)).toBe(3);
  const native = spawnSync(resolve("dist/elfwright"), ["check", "large.o", "--format=json"], { cwd: dirname(path) });
  expect(saved).toEqual(JSON.parse(native.stdout.toString()));
});
