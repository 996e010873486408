import { appendFileSync, copyFileSync } from "node:fs";
import { expect, type Frame, type Page, test } from "@playwright/test";
import { loadBridge } from "./harness.js";

declare const bridge: typeof import("../src");
declare const wasm: WebAssembly.Module;
declare const files: File[];
declare let client: import("../src").Client;
declare let opened: import("../src").Opened;
declare let kindOf: (request: Promise<unknown>) => Promise<string>;

const LIBRARY = "testdata/cases/goto/x64-gcc-relr.so";

async function open(frame: Page | Frame, path = LIBRARY) {
  await loadBridge(frame, [path]);
  await frame.evaluate(async () => {
    const client = new bridge.Client(wasm);
    const kindOf = (request: Promise<unknown>) => request.then(() => "replied").catch((failure) => failure.kind);
    Object.assign(globalThis, { client, kindOf, opened: await client.open(files[0]) });
  });
}

const countLabels = async () => (await client.call("relocs", opened, { table: "RELR", target: "vm_run" })).total;

test("works in a frame that may only run scripts", async ({ page }) => {
  await page.setContent("<iframe sandbox=allow-scripts></iframe>");
  const [frame] = page.mainFrame().childFrames();
  await open(frame);
  expect(await frame.evaluate(countLabels)).toBe(7);
});

test("cancelling stops the running and waiting requests, and the file stays open", async ({ page }) => {
  await open(page);
  const kinds = await page.evaluate(async () => {
    const requests = [client.call("check", opened, {}), client.call("info", opened, {})].map(kindOf);
    for (let turn = 0; turn < 10; turn++) await null; // enough to send the first, but no reply can arrive
    client.cancel();
    return Promise.all([...requests, kindOf(client.call("info", opened, {}))]);
  });
  expect(kinds).toEqual(["cancelled", "cancelled", "replied"]);
  expect(await page.evaluate(countLabels)).toBe(7);
});

test("a withdrawn request costs no other, and a closed client takes none", async ({ page }) => {
  await open(page);
  const kinds = await page.evaluate(async () => {
    const signals = [undefined, AbortSignal.abort(), undefined];
    const before = await Promise.all(signals.map((signal) => kindOf(client.call("info", opened, {}, { signal }))));
    client.close();
    return [...before, await kindOf(client.call("info", opened, {}))];
  });
  expect(kinds).toEqual(["replied", "cancelled", "replied", "cancelled"]);
});

test("a worker that dies fails its request and is replaced", async ({ page }) => {
  await open(page);
  const [doomed] = page.workers();
  await doomed.evaluate(() => {
    globalThis.postMessage = () => reportError(new Error("struck down"));
  });
  expect(await page.evaluate(() => kindOf(client.call("info", opened, {})))).toBe("internal");
  expect(await page.evaluate(countLabels)).toBe(7);
  await expect.poll(() => page.workers().includes(doomed)).toBe(false);
});

test("a file that changed on disk is not called damaged", async ({ page }, info) => {
  const path = info.outputPath("rebuilt.so");
  copyFileSync(LIBRARY, path);
  await open(page, path);
  appendFileSync(path, "more");
  const kind = await page.evaluate(() => {
    client.cancel(); // forgets the blocks that were read
    return kindOf(client.call("check", opened, {}));
  });
  expect(kind).toBe("changed");
});
