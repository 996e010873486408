// npm run bench -- [--runs N] [NAME...]: times each job whose name matches a NAME, which is a regular expression, beside its peer.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "../scripts/run.js";
import { Chromium } from "./chromium.js";
import { HttpHosts } from "./http.js";
import { jobs as promised } from "./jobs.js";
import { matrix } from "./matrix.js";
import { fastest, timeCommand } from "./native.js";

/** A run this long is steady enough to need no repeat. */
const LONG_SECONDS = 10;
const ABOUT_TEN = 12;
const ELFWRIGHT = join(root, "dist/elfwright");
const COLUMNS = { job: -26, ours: 9, memory: 9, peer: -18, time: 9, "peer's": 9, ratio: 7, target: -26, "": -6 };

const jobs = [...promised, ...matrix];
const fastestPeers = new Map();
const chromium = new Chromium();
const http = new HttpHosts();

function prepare(job) {
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, ELFWRIGHT } };
  const build = () => execFileSync(join(root, "bench/workloads/build"), [job.workload], options).trim();
  const folder = job.workload ? build().split("\n").pop() : root;
  if (job.setup) execFileSync("bash", ["-euc", job.setup], { ...options, cwd: folder });
  return folder;
}

/** A job's rival is ourselves on a tenth of the input, or its fastest peer. Hosts share the choice, and a long run. */
function rivalOf(job) {
  if (job.tenth) return { name: "a tenth", run: () => timeCommand([ELFWRIGHT, ...job.tenth.split(" ")], job) };
  const key = `${job.folder} ${job.peer}`;
  const commands = [job.peer].flat().map((command) => command.split(" "));
  if (!fastestPeers.has(key)) fastestPeers.set(key, fastest(commands, job));
  const { words, sample } = fastestPeers.get(key);
  return { name: words[0], run: () => (sample.seconds > LONG_SECONDS ? sample : timeCommand(words, job)) };
}

function contenders(job) {
  const path = job.file && resolve(job.folder, job.file);
  if (job.input && job.request) {
    const addresses = readFileSync(join(job.folder, job.input), "utf8").trim().split("\n");
    job.request = [job.request[0], { addresses }];
  }
  const run = job.ours
    ? () => timeCommand([ELFWRIGHT, ...job.ours.split(" ")], job)
    : () => (job.host ? http : chromium).time(job, path, job.folder);
  return job.peer || job.tenth ? [{ run }, rivalOf(job)] : [{ run }];
}

/** Takes turns, so that a busy moment costs both sides alike. A short first run only warms the file cache. */
async function measure(sides, runs) {
  const samples = sides.map(() => []);
  for (let round = 0; round <= runs; round++) {
    for (const [i, side] of sides.entries()) {
      if (samples[i].some((sample) => sample.seconds > LONG_SECONDS)) continue;
      const sample = await side.run();
      if (round > 0 || sample.seconds > LONG_SECONDS) samples[i].push(sample);
    }
  }
  return samples.map((taken, i) => ({
    name: sides[i].name,
    seconds: taken.map((sample) => sample.seconds).sort((a, b) => a - b)[taken.length >> 1],
    megabytes: Math.max(...taken.map((sample) => sample.megabytes)),
  }));
}

function targets({ speedup, memoryDivisor, tenth, seconds, megabytes }, ours, peer) {
  const grewAtMost = (times) => ours.seconds <= times * peer.seconds && ours.megabytes <= times * peer.megabytes;
  return [
    speedup && peer && [`${speedup}x`, peer.seconds / ours.seconds >= speedup],
    memoryDivisor && [`1/${memoryDivisor} of the memory`, ours.megabytes * memoryDivisor <= peer.megabytes],
    tenth && [`${ABOUT_TEN}x the cost at most`, grewAtMost(ABOUT_TEN)],
    seconds && [`under ${seconds} s`, ours.seconds < seconds],
    megabytes && [`under ${megabytes} MB`, ours.megabytes < megabytes],
  ].filter(Boolean);
}

function print(cells) {
  const pad = (width, i) => (width < 0 ? cells[i].padEnd(-width) : cells[i].padStart(width));
  console.log(Object.values(COLUMNS).map(pad).join("  ").trimEnd());
}

function report(job, ours, peer) {
  const cost = (side) =>
    side ? [`${side.seconds.toFixed(side.seconds < 0.1 ? 4 : 3)} s`, `${Math.round(side.megabytes)} MB`] : ["", ""];
  const goals = targets(job, ours, peer);
  print([
    job.name,
    ...cost(ours),
    peer?.name ?? "",
    ...cost(peer),
    peer ? `${(job.tenth ? ours.seconds / peer.seconds : peer.seconds / ours.seconds).toFixed(2)}x` : "",
    goals.map(([text]) => text).join(", "),
    goals.some(([, met]) => !met) ? "MISSED" : goals.length > 0 ? "met" : "",
  ]);
}

const { values, positionals } = parseArgs({
  options: { runs: { type: "string", default: "5" } },
  allowPositionals: true,
});
const matches = (job, word) => (job.byName ? job.name === word : new RegExp(word).test(job.name));
const unknown = positionals.find((word) => !jobs.some((job) => matches(job, word)));
if (unknown || !/^[1-9]\d*$/.test(values.runs)) {
  console.error(`usage: npm run bench -- [--runs N] [NAME...]\njobs: ${jobs.map((job) => job.name).join(" ")}`);
  process.exit(2);
}

console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores; the median of ${values.runs} runs, and peak memory\n`,
);
print(Object.keys(COLUMNS));
for (const job of jobs) {
  if (!(positionals.length > 0 ? positionals : [""]).some((word) => matches(job, word))) continue;
  try {
    report(job, ...(await measure(contenders({ ...job, folder: prepare(job) }), Number(values.runs))));
  } catch (error) {
    console.log(`${job.name.padEnd(-COLUMNS.job)}  failed: ${error.message}`);
    process.exitCode = 1;
  }
}
await chromium.close();
await http.close();
