// npm run bench -- [--runs N] [NAME...]: times each job whose name holds a NAME, beside its peer.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "../scripts/run.js";
import { Chromium } from "./chromium.js";
import { HttpHosts } from "./http.js";
import { jobs } from "./jobs.js";
import { timeCommand } from "./native.js";

/** A run this long is steady enough to need no repeat. */
const LONG_SECONDS = 10;
const COLUMNS = { job: -22, ours: 9, memory: 9, peer: 9, "peer's": 9, ratio: 7, target: -26, "": -6 };

const chromium = new Chromium();
const http = new HttpHosts();

function prepare(job) {
  if (!job.workload) return root;
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  const folder = execFileSync(join(root, "bench/workloads/build"), [job.workload], options).trim().split("\n").pop();
  if (job.setup) execFileSync("bash", ["-euc", job.setup], { ...options, cwd: folder });
  return folder;
}

function contenders(job, folder) {
  const command = (words) => () => timeCommand(words, { ...job, folder });
  const ours = job.ours
    ? command([join(root, "dist/elfwright"), ...job.ours.split(" ")])
    : () => (job.host ? http : chromium).time(job, resolve(folder, job.file), folder);
  return job.peer ? [ours, command(job.peer.split(" "))] : [ours];
}

/** Takes turns, so that a busy moment costs both sides alike. A short first run only warms the file cache. */
async function measure(sides, runs) {
  const samples = sides.map(() => []);
  for (let round = 0; round <= runs; round++) {
    for (const [i, side] of sides.entries()) {
      if (samples[i].some((sample) => sample.seconds > LONG_SECONDS)) continue;
      const sample = await side();
      if (round > 0 || sample.seconds > LONG_SECONDS) samples[i].push(sample);
    }
  }
  return samples.map((taken) => ({
    seconds: taken.map((sample) => sample.seconds).sort((a, b) => a - b)[taken.length >> 1],
    megabytes: Math.max(...taken.map((sample) => sample.megabytes)),
  }));
}

function targets({ speedup, memoryDivisor, seconds, megabytes }, ours, peer) {
  return [
    speedup && [`${speedup}x`, peer.seconds / ours.seconds >= speedup],
    memoryDivisor && [`1/${memoryDivisor} of the memory`, ours.megabytes * memoryDivisor <= peer.megabytes],
    seconds && [`under ${seconds} s`, ours.seconds < seconds],
    megabytes && [`under ${megabytes} MB`, ours.megabytes < megabytes],
  ].filter(Boolean);
}

function print(cells) {
  const pad = (width, i) => (width < 0 ? cells[i].padEnd(-width) : cells[i].padStart(width));
  console.log(Object.values(COLUMNS).map(pad).join("  ").trimEnd());
}

function report(job, ours, peer) {
  const cost = (side) => (side ? [`${side.seconds.toFixed(3)} s`, `${Math.round(side.megabytes)} MB`] : ["", ""]);
  const goals = targets(job, ours, peer);
  print([
    job.name,
    ...cost(ours),
    ...cost(peer),
    peer ? `${(peer.seconds / ours.seconds).toFixed(1)}x` : "",
    goals.map(([text]) => text).join(", "),
    goals.every(([, met]) => met) ? "met" : "MISSED",
  ]);
}

const { values, positionals } = parseArgs({
  options: { runs: { type: "string", default: "5" } },
  allowPositionals: true,
});
const unknown = positionals.find((word) => !jobs.some((job) => job.name.includes(word)));
if (unknown || !/^[1-9]\d*$/.test(values.runs)) {
  console.error(`usage: npm run bench -- [--runs N] [NAME...]\njobs: ${jobs.map((job) => job.name).join(" ")}`);
  process.exit(2);
}

console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores; the median of ${values.runs} runs, and peak memory\n`,
);
print(Object.keys(COLUMNS));
for (const job of jobs) {
  if (positionals.length > 0 && !positionals.some((word) => job.name.includes(word))) continue;
  try {
    report(job, ...(await measure(contenders(job, prepare(job)), Number(values.runs))));
  } catch (error) {
    console.log(`${job.name.padEnd(-COLUMNS.job)}  failed: ${error.message}`);
    process.exitCode = 1;
  }
}
await chromium.close();
await http.close();
