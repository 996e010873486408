// Holds `deps` against the real loader, on every dynamic program and library in a directory:
//
//   node bench/loading.js /usr/bin
//   node bench/loading.js ROOT/usr/bin ROOT qemu-aarch64 -L ROOT
//
// The loader is run as `ldd -r` runs it, so use only files that you trust. $ELFWRIGHT is the command, by default dist/elfwright.
import { spawnSync } from "node:child_process";
import { readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";

const [directory, root = "/", ...emulator] = process.argv.slice(2);
const command = process.env.ELFWRIGHT ?? "dist/elfwright";
const run = (program, args) => spawnSync(program, args, { encoding: "utf8", maxBuffer: 1 << 28, timeout: 60_000 });

const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

/** What the loader says: where it found each library, and what it lacks. */
function theirs(file, loader, isMusl) {
  const trace = ["LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"];
  const environment = emulator.length > 0 ? [...emulator, "-E", trace.join()] : ["env", ...trace];
  const [program, ...args] = isMusl ? [...emulator, loader, "--list", file] : [...environment, loader, file];
  const { stdout, stderr } = run(program, args);
  const said = stdout + stderr;
  return {
    found: captures(said, /=> (\/\S+) \(/g).filter((path) => !/\/ld-(linux|musl)/.test(path)),
    missing: captures(said, /(?:Error loading shared library |^\t)([^\s:]+)(?:: No such| => not found)/gm),
    versions: captures(said, /: version `(\S+)' not found/g),
    symbols: [...captures(said, /undefined symbol: ([^\s,]+)/g), ...captures(said, /: (\S+): symbol not found/g)],
  };
}

function ours({ tree, faults }) {
  const subjects = (pattern) => faults.filter(({ rule }) => pattern.test(rule)).map(({ subject }) => subject);
  const rows = tree.slice(1).filter(({ path }) => !/\/ld-(linux|musl)/.test(path ?? ""));
  return {
    found: rows.flatMap(({ path }) => path ?? []),
    missing: rows.filter(({ status }) => status !== "found").map(({ name }) => name),
    versions: subjects(/missing-version/),
    symbols: subjects(/symbol|underlinked/).map((name) => name.replace(/@.*/, "")),
  };
}

const listed = (names) => [...new Set(names)].sort().join(" ");
const withoutRoot = (text) => (root === "/" ? text : text.replaceAll(realpathSync(root), ""));

let [compared, faulty, different] = [0, 0, 0];
for (const entry of readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isFile())) {
  const file = join(directory, entry.name);
  const deps = JSON.parse(run(command, ["deps", file, "--root", root, "--format", "json"]).stdout || "{}");
  const loader = deps.tree?.find(({ path }) => /\/ld-(linux|musl)/.test(path ?? ""));
  if (!loader) continue;
  const [got, want] = [
    ours(deps),
    theirs(file, join(root, loader.realPath ?? loader.path), deps.tree[0].rule === "musl"),
  ];
  // A missing version is reported once, and not again for each of its symbols.
  const kinds = Object.keys(want).filter((kind) => kind !== "symbols" || want.versions.length === 0);
  const differences = kinds.filter((kind) => listed(got[kind]) !== listed(want[kind].map(withoutRoot)));
  for (const kind of differences)
    console.log(`${file}: ${kind}\n  deps:   ${listed(got[kind])}\n  loader: ${listed(want[kind])}`);
  compared++;
  faulty += Number(want.missing.length + want.versions.length + want.symbols.length > 0);
  different += Number(differences.length > 0);
}
console.log(`${compared} files compared, of which the loader finds fault with ${faulty}; ${different} differ`);
process.exitCode = different > 0 || compared === 0 ? 1 : 0;
