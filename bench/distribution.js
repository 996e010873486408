#!/usr/bin/env node
// distribution.js ELFWRIGHT: rewrites the installed programs and their libraries, and compares what they do. README.md has the method.
import { execFileSync, spawnSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { COMMANDS, writeInputs } from "./distribution-commands.js";

/** Packages whose programs all stop at --version and --help. Those that are not installed are passed over. */
const PACKAGES =
  `bash binutils-aarch64-linux-gnu binutils-powerpc64le-linux-gnu binutils-riscv64-linux-gnu binutils-x86-64-linux-gnu
  bsdextrautils bsdutils bzip2 coreutils cpio curl dash diffutils dpkg dwarves dwz elfutils file findutils fontconfig gdb gettext
  gettext-base git gnupg-utils gpg gpgconf gpgv grep gzip less libc-bin libglib2.0-bin libxml2-utils llvm-22 m4 make mawk ncurses-bin
  openssl patch patchelf perl-base procps psmisc python3.11-minimal ruby3.1 sed tar util-linux wget xz-utils zstd`.split(
    /\s+/,
  );
const LARGEST = 12 << 20;
const KINDS = ["counting", "true", "random"];

const elfwright = resolve(process.argv[2]);
const scratch = mkdtempSync(join(tmpdir(), "distribution-"));
const output = (command, args) => spawnSync(command, args, { encoding: "utf8", maxBuffer: 1 << 30 }).stdout ?? "";

function isSuitable(path) {
  const status = lstatSync(path, { throwIfNoEntry: false });
  return status?.isFile() && status.size <= LARGEST && readFileSync(path).subarray(0, 4).toString() === "\x7fELF";
}

/** Maps the name by which each file is found, on PATH or on LD_LIBRARY_PATH, to the installed file. */
function findFiles() {
  const listed = PACKAGES.flatMap((name) => output("dpkg-query", ["-L", name]).split("\n"));
  const programs = listed.filter((path) => /^(\/usr)?(\/lib\/llvm-22)?\/bin\/[^/]+$/.test(path) && isSuitable(path));
  const files = new Map(programs.map((path) => [`bin/${basename(path)}`, path]));
  for (const name of ["awk", "as", "ld", "nm", "objdump", "readelf", "ruby", "strings"]) {
    const path = output("realpath", [`/usr/bin/${name}`]).trim();
    if (isSuitable(path)) files.set(`bin/${name}`, path);
  }
  for (const [, name, link] of output("ldd", programs).matchAll(/^\t(\S+) => (\/\S+)/gm)) {
    const path = files.has(`lib/${name}`) ? "" : execFileSync("realpath", [link], { encoding: "utf8" }).trim();
    if (path && isSuitable(path)) files.set(`lib/${name}`, path);
  }
  return files;
}

/** Returns all that a command prints, and its status, with the files of one kind in the place of the installed ones. */
function run(kind, command) {
  const [tree, folder] = [join(scratch, kind), join(scratch, "work")];
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  if (COMMANDS.includes(command)) writeInputs(folder, 10);
  const env = { PATH: `${tree}/bin:/usr/bin`, LD_LIBRARY_PATH: `${tree}/lib`, HOME: folder, LC_ALL: "C.UTF-8" };
  const result = spawnSync("/bin/sh", ["-c", command], {
    cwd: folder,
    env,
    encoding: "latin1",
    input: "",
    timeout: 120_000,
  });
  return `${result.stdout}\n${result.stderr}\n${result.status}`.replaceAll(tree, "");
}

/** Fills a counter file's first lane with random counts, and writes an .fdata that claims a call of everything that may be a function. */
function writeRandomProfiles(path, counts) {
  const bytes = readFileSync(counts);
  const [counters, lanesAt] = [24, 32].map((at) => Number(bytes.readBigUInt64LE(at)));
  let state = counters + 1;
  for (let i = 0; i < counters; i++) {
    state = (state * 48271) % 2147483647;
    // A function with computed gotos keeps a jump's number among its counters, where any value is harmless.
    bytes.writeBigUInt64LE(state % 3 ? 1n << BigInt(state % 23) : 0n, lanesAt + 8 * i);
  }
  writeFileSync(`${counts}.random`, bytes);
  const { rows } = JSON.parse(output(elfwright, ["functions", "--format", "json", path]));
  const calls = rows.map(({ address }) => `0 [unknown] 0 1 __BOLT_FDE_FUNCat${address.slice(2)} 0 0 1000\n`);
  writeFileSync(`${counts}.fdata`, calls.join(""));
  return [`${counts}.random`, `${counts}.fdata`];
}

const files = findFiles();
const done = Object.fromEntries(KINDS.map((kind) => [kind, 0]));
let failures = 0;

/** A file that is refused stays as it is in its tree, and is reported. One that fails its own check is a failure. */
function rewrite(kind, name, verb, profiles) {
  const args = [verb, files.get(name), "-o", join(scratch, kind, name), "--profile", ...profiles];
  const { status, stderr } = spawnSync(elfwright, args, { encoding: "utf8" });
  if (status === 0) done[kind]++;
  else console.log(`${kind}: ${stderr.trim().split("\n").at(-1)}`);
  if (status !== 0 && (status !== 2 || stderr.includes("internal error"))) failures++;
}

function compare(kind, expected) {
  for (const [command, want] of expected) {
    const got = run(kind, command);
    if (got === want) continue;
    failures++;
    console.log(`DIFFERENT, ${kind}: ${command}\n${got.slice(-300)}`);
  }
}

for (const kind of ["original", "counts", ...KINDS]) {
  for (const folder of ["bin", "lib"]) mkdirSync(join(scratch, kind, folder), { recursive: true });
  if (kind !== "counts") for (const [name, path] of files) copyFileSync(path, join(scratch, kind, name));
}
const programs = [...files.keys()].filter((name) => name.startsWith("bin/")).map((name) => basename(name));
const commands = [...COMMANDS, ...programs.map((name) => `env '${name}' --version; env '${name}' --help`)];
// A command whose output varies from run to run proves nothing.
const expected = commands
  .map((command) => [command, run("original", command)])
  .filter(([command, want]) => want === run("original", command));

const countsOf = (name) => join(scratch, "counts", name);
for (const name of files.keys()) rewrite("counting", name, "instrument", [countsOf(name)]);
compare("counting", expected);
for (const [name, path] of files) {
  if (!existsSync(countsOf(name))) continue;
  rewrite("true", name, "optimize", [countsOf(name)]);
  rewrite("random", name, "optimize", writeRandomProfiles(path, countsOf(name)));
}
compare("true", expected);
compare("random", expected);

console.log(
  `${programs.length} programs and ${files.size - programs.length} libraries; ${expected.length} of ${commands.length} commands`,
);
console.log(`rewritten: ${KINDS.map((kind) => `${done[kind]} ${kind}`).join(", ")}; failures: ${failures}`);
if (failures > 0) console.log(`The files are in ${scratch}`);
else rmSync(scratch, { recursive: true });
process.exitCode = failures > 0 ? 1 : 0;
