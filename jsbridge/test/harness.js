import { join } from "node:path";
import { build } from "vite";
import { root } from "../../scripts/run.js";

const scripts = {};

/** Gives a page or a frame the exports of one of our modules, as a global. */
export async function loadScript(frame, name, path) {
  const lib = { entry: join(root, path), name, formats: ["iife"] };
  scripts[name] ??= build({ configFile: false, logLevel: "warn", build: { write: false, lib } });
  const [{ output }] = await scripts[name];
  await frame.addScriptTag({ content: output[0].code });
}

/**
 * Gives a blank Playwright page or frame the bridge without the rest of the product: `bridge` has its exports,
 * `wasm` is the compiled module, and `files` are the given ones, read from disk as a user's would be.
 */
export async function loadBridge(frame, paths) {
  await frame.setContent("<input type=file multiple>");
  await loadScript(frame, "bridge", "jsbridge/src/index.ts");
  await frame.setInputFiles("input", [join(root, "dist/elfwright.wasm"), ...paths]);
  await frame.evaluate(async () => {
    const [module, ...files] = document.querySelector("input").files;
    Object.assign(globalThis, { files, wasm: await WebAssembly.compile(await module.arrayBuffer()) });
  });
}
