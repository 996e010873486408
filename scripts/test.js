// Runs every check, also after one has failed, and ends with what failed and what was skipped.
import { goTest } from "./go-test.js";
import { installDebianPackages, installGoLinter, installNodePackages } from "./install.js";
import { attempt } from "./run.js";

const advice = installDebianPackages();
if (advice) console.log(advice);
installNodePackages();

const failed = [];
const skipped = [];

async function step(name, check) {
  console.log(`\n== ${name}`);
  if (!(await check())) failed.push(name);
}

await step("Biome", () => attempt("npx", ["biome", "ci", "--error-on-warnings"]));
await step("golangci-lint", () => attempt(installGoLinter(), ["run", "--allow-parallel-runners"]));
await step("Go tests", async () => {
  const result = await goTest();
  for (const [reason, count] of result.skipped) skipped.push(`${reason} (${count})`);
  return result.passed;
});

console.log();
for (const what of skipped) console.log(`Skipped: ${what}`);
if (advice) console.log(advice);
if (skipped.length > 0 && process.env.CI) failed.push("CI may skip nothing");
console.log(failed.length > 0 ? `Failed: ${failed.join(", ")}` : "Every check that ran has passed.");
process.exitCode = failed.length > 0 ? 1 : 0;
