// The npm package's command on a machine for which the package has no native one.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/run.js";
import { expectProblem } from "./conformance.js";
import { command, startServe } from "./hosts.js";
import { DAMAGED, LIBRARY, native, objectWith, pathOf, read } from "./samples.js";
import { send } from "./send.js";

const scratch = mkdtempSync(join(tmpdir(), "elfwright-module-"));
const program = join(scratch, "dist/lib/command.js");
afterAll(() => rmSync(scratch, { recursive: true }));

beforeAll(() => {
  for (const path of ["package.json", "dist/lib", "dist/command.wasm", "dist/wasm_exec.cjs"]) {
    cpSync(join(root, path), join(scratch, path), { recursive: true });
  }
  chmodSync(program, 0o755);
});

function outcome(which, args, input) {
  const { status, stdout, stderr } = spawnSync(which, args, { cwd: scratch, input, encoding: "utf8" });
  return { status, stdout, stderr };
}

test.for([
  ["a faulty file", ["check", pathOf(DAMAGED)]],
  ["a directory", ["check", pathOf("badrel")]],
  ["standard input", ["relocs", "-"], read(LIBRARY)],
  ["libraries behind links", ["deps", "/bin/sh"]],
  ["a long command line", ["addr", pathOf(LIBRARY), ...Array(3000).fill("0x1110")]],
  ["a file that is no ELF file", ["info", "package.json"]],
])("it answers as the native command does, for %s", ([, args, input]) => {
  expect(outcome(program, args, input)).toEqual(outcome(command, args, input));
});

test("through a link it is llvm-bolt, and writes the same program", () => {
  cpSync(pathOf(LIBRARY), join(scratch, "in.so"));
  chmodSync(join(scratch, "in.so"), 0o755);
  symlinkSync(program, join(scratch, "llvm-bolt"));
  const args = ["in.so", `-data=${pathOf("src/vm.fdata")}`, "-reorder-blocks=ext-tsp", "-o"];
  expect(outcome("./llvm-bolt", [...args, "ours.so"]).status).toBe(0);
  outcome(command, ["bolt", ...args, "native.so"]);
  expect(readFileSync(join(scratch, "ours.so"))).toEqual(readFileSync(join(scratch, "native.so")));
  expect(statSync(join(scratch, "ours.so")).mode & 0o777).toBe(0o755);
});

test("an interrupt leaves no draft", async () => {
  const folder = join(scratch, "interrupted");
  mkdirSync(folder);
  // The profile is read once the draft exists, and never ends.
  const child = spawn(program, ["profile", "-", "-o", "out"], { cwd: folder });
  await expect.poll(() => readdirSync(folder), { timeout: 120_000 }).toHaveLength(1);
  await new Promise((taken) => child.stdin.write(Buffer.alloc(1 << 20), taken));
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
  expect(readdirSync(folder)).toEqual([]);
});

test("it ends in silence when its reader has left", () => {
  writeFileSync(join(scratch, "long.o"), objectWith(50_000));
  const piped = outcome("bash", ["-o", "pipefail", "-c", `${program} relocs long.o | head -c 1`]);
  expect(piped).toMatchObject({ status: 141, stderr: "" });
});

test("it serves the page and the HTTP API", async () => {
  const host = await startServe({}, ["--memory=64"], program);
  onTestFinished(() => host.stop());
  expect(await (await fetch(host.url)).text()).toContain("<title>Elfwright");
  const { text } = await send(`${host.url}/v1/check?filename=${DAMAGED}&format=text`, read(DAMAGED));
  expect(text).toBe(native("check", DAMAGED));
  const many = await send(`${host.url}/v1/relocs?limit=20000`, objectWith(20_000));
  expect(JSON.parse(many.text).rows).toHaveLength(20_000);
  expectProblem(await send(`${host.url}/v1/check`, Buffer.from("words")), 415, /not an ELF file/);
});
