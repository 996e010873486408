import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { root } from "./run.js";

/**
 * Runs the Go tests, printing what `go test` would. Only its JSON form tells of
 * skipped tests: `skipped` maps each reason to the number of tests that gave it.
 */
export async function goTest() {
  // Property tests take a fixed seed, so that a run can be repeated.
  const env = { RAPID_SEED: "1", RAPID_NOFAILFILE: "1", ...process.env };
  const go = spawn("go", ["test", "-json", "./..."], { cwd: root, env, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(go, "close");
  const outputs = new Map();
  const skipped = new Map();
  for await (const line of createInterface({ input: go.stdout })) {
    const { Action, Package, Test, Output } = JSON.parse(line);
    const key = `${Package} ${Test}`;
    const lines = outputs.get(key) ?? [];
    if (Output && !Test) {
      if (!/^(PASS|\?)\s/.test(Output)) process.stdout.write(Output);
    } else if (Output) {
      if (!Output.startsWith("=== ")) lines.push(Output);
      outputs.set(key, lines);
    } else if (Test && ["pass", "fail", "skip"].includes(Action)) {
      if (Action === "fail") process.stdout.write(lines.join(""));
      if (Action === "skip") {
        // Without its file and line, one missing tool is one reason.
        const reason = lines.at(-2)?.replace(/^\s*\S+\.go:\d+: |\n/g, "") ?? `${Package}: ${Test}`;
        skipped.set(reason, (skipped.get(reason) ?? 0) + 1);
      }
      outputs.delete(key);
    }
  }
  // A crash or a timeout leaves its tests without a verdict.
  for (const lines of outputs.values()) process.stdout.write(lines.join(""));
  const [status] = await ended;
  return { passed: status === 0, skipped };
}
