import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { resolve } from "node:path";

const TIMEOUT_SECONDS = 300;
const TIMED_OUT = 124;

/**
 * Runs a command once, with its output discarded, and returns its wall time and peak resident size.
 * Status 1 is how both we and the peers report an error in the file, so it counts only if `mayFind` is set.
 */
export function timeCommand([program, ...args], { folder, input, mayFind }) {
  const stdin = input ? openSync(resolve(folder, input), "r") : "ignore";
  const wrapped = [`${TIMEOUT_SECONDS}`, "time", "--quiet", "--format=\n%M", program, ...args];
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
  if (status === TIMED_OUT) throw new Error(`${program} did not finish in ${TIMEOUT_SECONDS} s`);

  const messages = stderr.trim().split("\n");
  const kibibytes = Number(messages.pop());
  if (status !== 0 && !(status === 1 && mayFind)) throw new Error(`${program} exited with ${status}: ${messages[0]}`);
  return { seconds, megabytes: (kibibytes * 1024) / 1e6 };
}
