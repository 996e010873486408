#!/usr/bin/env node
// gains.js [OPTIONS] VARIANT...: how fast optimised programs run, beside their originals. README.md has the options.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "../scripts/run.js";
import { PROGRAMS } from "./gains-programs.js";
import { BOLT_BEST_FLAGS, BOLT_FLAGS } from "./recipes.js";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    elfwright: { type: "string", default: join(root, "dist/elfwright") },
    programs: {
      type: "string",
      default: Object.keys(PROGRAMS)
        .filter((name) => !PROGRAMS[name].byName)
        .join(),
    },
    rounds: { type: "string", default: "20" },
    simulate: { type: "boolean" },
    under: { type: "string", default: "" },
  },
});
const variants =
  positionals.length > 0 ? positionals : ["bolt counters", "ours counters", "bolt samples", "ours samples"];
const elfwright = resolve(options.elfwright);
const build = (name) => execFileSync(join(root, "bench/workloads/build"), [name], { encoding: "utf8" }).trim();
const cwd = build("gains");
const digest = (data) => createHash("sha256").update(data).digest("hex").slice(0, 12);

function shell(command, variables = {}, under = "") {
  const [program, ...args] = [...under.split(" ").filter(Boolean), "bash", "-ec", command];
  const { status, stdout, stderr } = spawnSync(program, args, {
    cwd,
    env: { ...process.env, ...variables },
    maxBuffer: 1 << 28,
  });
  if (status !== 0) throw new Error(`${command} failed:\n${stderr}`);
  return stdout;
}

/** Returns the path of a file, which `make` writes unless it is there. */
function cached(path, make) {
  if (!existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true });
    rmSync(`${path}.draft`, { force: true });
    make(`${path}.draft`);
    renameSync(`${path}.draft`, path);
  }
  return path;
}

function count(program, instrument) {
  const FILE = join(program.folder, "counting", basename(program.file));
  mkdirSync(dirname(FILE), { recursive: true });
  shell(`${instrument.replace("FILE", program.file)} -o ${FILE}; ${program.train}`, { FILE });
  rmSync(dirname(FILE), { recursive: true });
}

const sample = (flags) => (program, out) =>
  shell(program.train, { FILE: resolve(cwd, program.file), RUN: `perf record -q -N -e cpu-clock ${flags} -o ${out}` });

const profileOf = (program, kind) => cached(join(program.folder, kind), (out) => PROFILES[kind](program, out));

const convertEarlier = (program, output) =>
  shell(`${elfwright} profile ${profileOf(program, "earlier")} --binary ${program.earlier.file} ${output}`);

/** How each kind of profile is made. All are of one training run. */
const PROFILES = {
  counters: (program, out) => count(program, `${elfwright} instrument FILE --profile ${out}`),
  bolts: (program, out) => count(program, `llvm-bolt-22 FILE -instrument -instrumentation-file=${out}`),
  earlier: (program, out) => PROFILES.counters({ ...program, ...program.earlier }, out),
  "earlier-yaml": (program, out) => convertEarlier(program, `--yaml -o ${out}`),
  "earlier-fdata": (program, out) => convertEarlier(program, `-o ${out}`),
  samples: sample("-F 10000"),
  stacks: sample("-F 10000 -g"),
  thin: sample("-F 200"),
};

/** Makes a variant's file. A variant is a tool, a kind of profile, and any further options for the tool. */
function optimise(program, variant) {
  const [tool, kind, ...flags] = variant.split(" ");
  if (!PROFILES[kind]) throw new Error(`"${variant}" names none of the profiles: ${Object.keys(PROFILES).join(", ")}`);
  const profile = profileOf(program, kind);
  const boltFlags = { bolt: BOLT_BEST_FLAGS, "bolt-layout": BOLT_FLAGS }[tool];
  const ours = tool === "ours" ? elfwright : resolve(tool);
  const version = digest(`${boltFlags ?? statSync(ours).mtimeMs} ${statSync(profile).mtimeMs}`);
  const folder = join(program.folder, digest(variant.replace(/^ours/, ours)));
  if (existsSync(folder) && !readdirSync(folder).includes(version)) rmSync(folder, { recursive: true });
  return install(join(folder, version), program, (out) => {
    if (!boltFlags) return shell(`${ours} optimize ${program.file} -o ${out} --profile ${profile} ${flags.join(" ")}`);
    const data = cached(`${profile}.fdata`, (to) =>
      shell(`${elfwright} profile ${profile} --binary ${program.file} -o ${to}`),
    );
    return shell(
      `llvm-bolt-22 ${program.file} -o ${out} -data=${data} ${boltFlags} ${program.boltFlags ?? ""} ${flags.join(" ")}`,
    );
  });
}

/** Every file is copied into place in the same way, since how it was written decides the size of its pages in the file cache. */
const install = (folder, program, write) =>
  cached(join(folder, basename(program.file)), (out) => {
    write(`${out}.new`);
    shell(`dd status=none bs=64k if=${out}.new of=${out}; chmod +x ${out}; rm ${out}.new`);
  });

const cpuSeconds = (program, FILE) =>
  shell(`TIMEFORMAT='%3U %3S'; { time ${program.timed} >/dev/null; } 2>&1`, { FILE }, options.under)
    .toString()
    .split(" ")
    .reduce((sum, part) => sum + Number(part), 0);

const shuffled = (items) =>
  items
    .map((item) => [Math.random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/**
 * The ratio of two series of times, round by round, with its 95% interval. These are the Hodges-Lehmann estimate
 * and Wilcoxon's interval, which a few disturbed runs hardly move.
 */
function ratio(times, base) {
  const logs = times.map((time, i) => Math.log(time / base[i]));
  const n = logs.length;
  const means = logs.flatMap((a, i) => logs.slice(i).map((b) => (a + b) / 2)).sort((a, b) => a - b);
  const cut = Math.max(0, Math.floor((n * (n + 1)) / 4 - 1.96 * Math.sqrt((n * (n + 1) * (2 * n + 1)) / 24)));
  const [middle, low, high] = [median(means), means[cut], means.at(-1 - cut)].map((log) => Math.exp(log).toFixed(3));
  return `${middle} (${low} to ${high})`;
}

function time(program, files) {
  const times = files.map(() => []);
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const i of shuffled([...files.keys()])) times[i].push(cpuSeconds(program, files[i]));
  }
  return times.map((own, i) => [
    `${median(own).toFixed(3)} s`,
    i > 0 ? ratio(own, times[0]) : "",
    i > 1 ? ratio(own, times[1]) : "",
  ]);
}

/** Instructions, and misses in an instruction cache of 32 KiB and in a second level of 1 MiB, all in millions. */
function simulate(program, FILE) {
  const caches = "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=1048576,16,64";
  const log = cached(`${FILE}.cachegrind`, (out) =>
    shell(program.timed, {
      FILE,
      RUN: `valgrind --tool=cachegrind ${caches} --cachegrind-out-file=/dev/null --log-file=${out}`,
    }),
  );
  const figure = (label) => Number(label.exec(readFileSync(log, "utf8"))[1].replaceAll(",", ""));
  return [/I +refs: +(\S+)/, /I1 +misses: +(\S+)/, /LLi misses: +(\S+)/].map((label) =>
    (figure(label) / 1e6).toFixed(2),
  );
}

const columns = options.simulate
  ? ["Instructions, millions", "I1 misses", "L2 misses of code"]
  : ["CPU time", "Over the original", `Over ${variants[0]}`];
console.log(`| Program | Variant | ${columns.join(" | ")} |\n|---|---|---|---|---|`);
for (const name of options.programs.split(",")) {
  if (!PROGRAMS[name]) throw new Error(`${name} is none of the programs: ${Object.keys(PROGRAMS).join(", ")}`);
  const program = { ...PROGRAMS[name], folder: join(cwd, "made", name) };
  build(program.workload ?? "gains");
  const original = install(join(program.folder, "original"), program, (out) => shell(`cp ${program.file} ${out}`));
  const [labels, files] = [
    ["original", ...variants],
    [original, ...variants.map((variant) => optimise(program, variant))],
  ];
  const printed = files.map((FILE) => digest(shell(program.timed, { FILE })));
  const wrong = printed.findIndex((output) => output !== printed[0]);
  if (wrong >= 0)
    throw new Error(`${name} from "${labels[wrong]}" prints something else than the original: ${files[wrong]}`);
  const rows = options.simulate ? files.map((file) => simulate(program, file)) : time(program, files);
  for (const [i, row] of rows.entries()) console.log(`| ${name} | ${labels[i]} | ${row.join(" | ")} |`);
}
