// Runs cmd/elfwright, compiled for Go's js port, with Node's file system.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { workerData } from "node:worker_threads";
import { hostFor } from "./host";
import { inPackage } from "./package";

/** Defined by Go's wasm_exec.js. */
declare const Go: new () => {
  importObject: WebAssembly.Imports;
  exit(status: number): void;
  run(instance: WebAssembly.Instance): Promise<void>;
};

const STANDARD_OUTPUT = 1;

/** A reader that has left ends the command in silence, as SIGPIPE does natively. */
function write(
  descriptor: number,
  data: Uint8Array,
  offset: number,
  length: number,
  position: number | null,
  done: Written,
) {
  fs.write(descriptor, data, offset, length, position, (error, written) => {
    if (error?.code === "EPIPE" && descriptor === STANDARD_OUTPUT && process.platform !== "win32") throw error;
    done(error, written);
  });
}

type Written = (error: Error | null, written: number) => void;

Object.assign(globalThis, {
  elfwrightHost: hostFor(workerData),
  // Windows has no O_DIRECTORY, and Go would then list no directory.
  fs: { ...fs, write, constants: { ...fs.constants, O_DIRECTORY: fs.constants.O_DIRECTORY ?? 0 } },
  path,
  // Go makes no HTTP requests in a process that is named node, and debuginfod needs them.
  process: Object.create(process, { argv0: { value: "elfwright" } }),
});
createRequire(import.meta.url)(inPackage("wasm_exec.cjs"));

const go = new Go();
go.exit = (status) => process.exit(status);
const { instance } = await WebAssembly.instantiate(fs.readFileSync(inPackage("command.wasm")), go.importObject);
await go.run(instance);
