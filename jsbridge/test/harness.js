import { join } from "node:path";
import { build } from "vite";
import { root } from "../../scripts/run.js";

let script;

/**
 * Gives a blank Playwright page or frame the bridge without the rest of the product: `bridge` has its exports,
 * `wasm` is the compiled module, and `files` are the given ones, read from disk as a user's would be.
 */
export async function loadBridge(frame, paths) {
  script ??= build({
    configFile: false,
    logLevel: "warn",
    build: { write: false, lib: { entry: join(root, "jsbridge/src/index.ts"), name: "bridge", formats: ["iife"] } },
  }).then(([{ output }]) => output[0].code);
  await frame.setContent("<input type=file multiple>");
  await frame.addScriptTag({ content: await script });
  await frame.setInputFiles("input", [join(root, "dist/elfwright.wasm"), ...paths]);
  await frame.evaluate(async () => {
    const [module, ...files] = document.querySelector("input").files;
    Object.assign(globalThis, { files, wasm: await WebAssembly.compile(await module.arrayBuffer()) });
  });
}
