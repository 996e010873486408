import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { resolve } from "node:path";

const TIMEOUT_SECONDS = 300;
const TIMED_OUT = 124;

/**
 * Runs a command once, with its output discarded, and returns its wall time and peak resident size.
 * Status 1 is how both we and the peers report an error in the file, so it counts only if `mayFind` is set.
 */
export function timeCommand([program, ...args], { folder, input, mayFind }, limit = TIMEOUT_SECONDS) {
  const stdin = input ? openSync(resolve(folder, input), "r") : "ignore";
  const wrapped = [`${limit}`, "time", "--quiet", "--format=\n%M", program, ...args];
  const start = performance.now();
  const { status, stderr, error } = spawnSync("timeout", wrapped, {
    cwd: folder,
    stdio: [stdin, "ignore", "pipe"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  const seconds = (performance.now() - start) / 1000;
  if (input) closeSync(stdin);
  if (error) throw error;
  if (status === TIMED_OUT) throw new Error(`${program} did not finish in ${limit} s`);

  const messages = stderr.trim().split("\n");
  const kibibytes = Number(messages.pop());
  if (status !== 0 && !(status === 1 && mayFind)) throw new Error(`${program} exited with ${status}: ${messages[0]}`);
  return { seconds, megabytes: (kibibytes * 1024) / 1e6 };
}

/** Returns the quickest of some commands that succeed, with its first run. Each is stopped once it has clearly lost. */
export function fastest(commands, job) {
  let best;
  let failure;
  for (const words of commands) {
    try {
      const sample = timeCommand(words, job, best && 1.5 * best.sample.seconds);
      if (!best || sample.seconds < best.sample.seconds) best = { words, sample };
    } catch (error) {
      failure = error;
    }
  }
  if (!best) throw failure;
  return best;
}
