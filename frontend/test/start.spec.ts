// What a visitor pays before the first file.
import { readFileSync } from "node:fs";
import { loadBridge, loadScript } from "../../jsbridge/test/harness.js";
import { expect, test } from "./driver";

test("the whole site, as it is kept for use offline, is under 5 MB over the wire", async ({ request }) => {
  const files = JSON.parse(/\[.*\]/.exec(readFileSync("dist/web/offline.js", "utf8"))?.[0] ?? "");
  let bytes = 0;
  for (const file of [...files, "offline.js"]) bytes += Number((await request.head(file)).headers()["content-length"]);
  expect(files.join()).toContain(".wasm");
  expect(bytes).toBeLessThan(5_000_000);
});

test("every request of the warm-up succeeds, and it stops when told to", async ({ context }) => {
  const page = await context.newPage();
  await loadBridge(page, ["frontend/samples/exercise.gz", "frontend/samples/exercise.fdata"]);
  await loadScript(page, "start", "frontend/src/warm-up.ts");
  await page.evaluate("start.warmUp(wasm, files)");
  const stopped = page.evaluate(`{
    const stop = new AbortController();
    const running = start.warmUp(wasm, files, stop.signal);
    stop.abort();
    running;
  }`);
  await expect(stopped).rejects.toThrow("cancelled");
  await expect.poll(() => page.workers()).toEqual([]);
});
