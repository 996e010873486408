#!/usr/bin/env node
// pinned.js ELFWRIGHT: how much of ten programs' sampled time is in functions that are left because something may name a place in them.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { COMMANDS, writeInputs } from "./distribution-commands.js";

const LIBRARIES = "/usr/lib/x86_64-linux-gnu";
/** Each file, and a word of the command that keeps it busy. */
const FILES = [
  ["/usr/bin/bash", "bash -c"],
  ["/usr/bin/perl", "perl -ne"],
  ["/usr/bin/python3.11", "python3.11"],
  ["/usr/bin/mawk", "awk '"],
  ["/usr/bin/sort", "sort -k3n"],
  ["/usr/bin/git", "git init"],
  ["/usr/bin/zstd", "zstd -c"],
  [`${LIBRARIES}/liblzma.so.5`, "xz -c"],
  [`${LIBRARIES}/libruby-3.1.so.3.1`, "ruby -e"],
  [execFileSync("gcc", ["-print-prog-name=cc1"], { encoding: "utf8" }).trim(), "gcc -O2"],
];
/** One run of the shortest commands gives a few hundred samples, which is too few for a share of some percent. */
const RUNS = 5;
const NAMES_A_PLACE =
  /its own jump tables|is a constant in|place inside it|computed from its own|a table lists|signal handler|could not be verified/;

const elfwright = resolve(process.argv[2]);
const cwd = mkdtempSync(join(tmpdir(), "pinned-"));
const env = { ...process.env, PATH: `/usr/bin:${process.env.PATH}` };
const run = (command, ...args) => spawnSync(command, args, { cwd, env, stdio: "ignore" });
writeInputs(cwd, 200);

console.log("| File | Samples | Functions pinned | Share of the samples |\n|---|---|---|---|");
for (const [link, word] of FILES) {
  const [path, command] = [realpathSync(link), COMMANDS.find((line) => line.includes(word))];
  run("perf", "record", "-e", "cpu-clock", "-F", "10000", "sh", "-c", Array(RUNS).fill(`(${command})`).join("\n"));
  run(elfwright, "profile", "perf.data", "--binary", path, "-o", "samples");
  run(elfwright, "instrument", path, "-o", "counting", "--profile", "counts", "--report", "report");
  const { moved, left } = JSON.parse(readFileSync(join(cwd, "report"), "utf8"));
  const pinned = left.filter(({ reason }) => NAMES_A_PLACE.test(reason));
  const names = new Set(pinned.flatMap(({ name, address }) => [name, `__BOLT_FDE_FUNCat${address.slice(2)}`]));
  let [all, inPinned] = [0, 0];
  for (const [, name, count] of readFileSync(join(cwd, "samples"), "utf8").matchAll(/^[12] ([^ /]+)\S* \w+ (\d+)$/gm)) {
    all += Number(count);
    if (names.has(name)) inPinned += Number(count);
  }
  const share = `${((100 * inPinned) / all).toFixed(2)}%`;
  console.log(`| ${path.split("/").pop()} | ${all} | ${pinned.length} of ${moved.length + left.length} | ${share} |`);
  rmSync(join(cwd, "report"));
}
rmSync(cwd, { recursive: true });
