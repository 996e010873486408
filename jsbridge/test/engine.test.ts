import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Engine, type Source } from "../src/engine";
import { Wasi } from "../src/wasi";

const module = new WebAssembly.Module(readFileSync("dist/elfwright.wasm"));
const library = readFileSync("testdata/cases/goto/x64-gcc-relr.so");

function ask(engine: Engine, request: object) {
  const parts: Buffer[] = [];
  engine.call(JSON.stringify(request), { write: (bytes) => parts.push(Buffer.from(bytes)), progress() {} });
  return JSON.parse(Buffer.concat(parts).toString());
}

function open(engine: Engine, read: Source["read"]) {
  const input = engine.add({ name: "bibliothèque.so", size: library.length, read });
  return ask(engine, { method: "open", params: { input } });
}

const intact: Source["read"] = ([offset], length) => library.subarray(offset, offset + length);

// A new import means that something in the core has begun to want the operating system.
test("the module imports exactly what the shim and the engine give", () => {
  const imports = (from: string) =>
    new Set(WebAssembly.Module.imports(module).flatMap((entry) => (entry.module === from ? entry.name : [])));
  const shim = new Wasi(() => new WebAssembly.Memory({ initial: 0 }));
  expect(imports("wasi_snapshot_preview1")).toEqual(new Set(Object.keys(shim.imports)));
  expect(imports("elfwright")).toEqual(new Set(["argument", "read", "gather", "write", "progress", "fail"]));
});

test("a sleep of an hour returns at once, an hour later", () => {
  const hour = 3600n * 10n ** 9n;
  const memory = new WebAssembly.Memory({ initial: 1 });
  const view = new DataView(memory.buffer);
  const { imports } = new Wasi(() => memory);
  const now = () => {
    imports.clock_time_get(1, 0n, 200);
    return view.getBigUint64(200, true);
  };
  const before = now();
  view.setBigUint64(0, 77n, true);
  view.setBigUint64(24, hour, true);
  expect(imports.poll_oneoff(0, 64, 1, 128)).toBe(0);
  expect([view.getBigUint64(64, true), view.getUint32(128, true)]).toEqual([77n, 1]);
  expect(before).toBeGreaterThan(0n);
  expect(now() - before).toBeGreaterThan(hour);
});

test("a refused request leaves the instance usable", async () => {
  const engine = new Engine(module, 2 ** 28);
  const { file, name } = open(engine, intact);
  expect(name).toBe("bibliothèque.so");
  expect(() => ask(engine, { method: "guess", file })).toThrow('no method is named "guess"');
  expect(engine.broken).toBe(false);
  expect(ask(engine, { method: "relocs", file, params: { target: "vm_run", table: "RELR" } }).total).toBe(7);
});

test("an exception that unwinds through the module breaks the instance", async () => {
  const engine = new Engine(module, 2 ** 28);
  const failing = () => {
    throw new Error("the disk is on fire");
  };
  expect(() => open(engine, failing)).toThrow(expect.objectContaining({ kind: "internal" }));
  expect(engine.broken).toBe(true);
});
