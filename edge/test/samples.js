// Inputs for the tests, and the command line's answers, against which the hosts are judged.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { root } from "../../scripts/run.js";
import { command, MAX_BODY } from "./hosts.js";

const cases = join(root, "testdata/cases");

export const pathOf = (name) => join(cases, name);
export const read = (name) => readFileSync(pathOf(name));

export const OBJECT = "dwarf/bases.o";
export const LIBRARY = "goto/x64-gcc-relr.so";
export const DAMAGED = "badrel/text-sym-far.pie";

/** What the command prints for a case. */
export const native = (...args) =>
  spawnSync(command, args, { cwd: cases, encoding: "utf8", maxBuffer: 1 << 28 }).stdout;

/** Runs a script in an empty folder, with `input` as the file "in", and returns the file "out". */
export function make(script, input = "") {
  const cwd = mkdtempSync(join(tmpdir(), "elfwright-sample-"));
  try {
    execFileSync("bash", ["-ec", `cat >in; ${script}`], { cwd, input, env: { ...process.env, cases } });
    return readFileSync(join(cwd, "out"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** An object with that many relocations, of 32 bytes each with their slots. */
export const objectWith = (count) => make("as in -o out", `.data\n.rept ${count}\n.quad target\n.endr\n`);

export const LARGE_ROWS = (MAX_BODY - 4096) / 32;
/** As large as a body may be. */
export const largest = () => Buffer.concat([objectWith(LARGE_ROWS)], MAX_BODY);

/** A gzip file of a few kilobytes for each megabyte of zeros that follows `start`. */
export const expanding = (start, megabytes) =>
  Buffer.concat([gzipSync(start), ...Array(megabytes).fill(gzipSync(Buffer.alloc(1 << 20)))]);

/** The same for a tarball, whose entry is passed over: it costs time, and no memory. */
export const expandingTar = (megabytes) =>
  expanding(make(`truncate -s ${megabytes}M zeros; tar c zeros | head -c 512 >out`), megabytes + 1);
