// Runs every check, also after one has failed, and ends with what failed and what was skipped.
import { goTest } from "./go-test.js";
import { installDebianPackages, installGoTool, installNodePackages } from "./install.js";
import { attempt, browserPath, run } from "./run.js";
import { installTrackers } from "./trackers.js";

const advice = installDebianPackages();
if (advice) console.log(advice);
run("node", ["scripts/build.js"]);

const failed = [];
const skipped = installTrackers();

async function step(name, check) {
  console.log(`\n== ${name}`);
  if (!(await check())) failed.push(name);
}

await step("Biome", () => attempt("npx", ["biome", "ci", "--error-on-warnings"]));
await step("TypeScript", () => attempt("npx", ["tsc"]));
await step("golangci-lint", () => {
  const lint = (packages, env) =>
    attempt(installGoTool("golangci-lint"), ["run", "--allow-parallel-runners", packages], env);
  return lint("./...") && lint("./wasm/module", { GOOS: "wasip1", GOARCH: "wasm" });
});
await step("Go tests", async () => {
  const result = await goTest();
  for (const [reason, count] of result.skipped) skipped.push(`${reason} (${count})`);
  return result.passed;
});
await step("Vitest", () => attempt("npx", ["vitest", "run", "--dir", "jsbridge", ".test.ts"]));
await step("The HTTP API, the Action and the npm package", () => {
  installNodePackages("edge");
  return attempt("npx", ["vitest", "run", "--root", "edge"]);
});
if (browserPath()) await step("Playwright", () => attempt("npx", ["playwright", "test"]));
else skipped.push("the browser tests: no chromium is on PATH, and CHROMIUM names none");

console.log();
for (const what of skipped) console.log(`Skipped: ${what}`);
if (advice) console.log(advice);
if (skipped.length > 0 && process.env.CI) failed.push("CI may skip nothing");
console.log(failed.length > 0 ? `Failed: ${failed.join(", ")}` : "Every check that ran has passed.");
process.exitCode = failed.length > 0 ? 1 : 0;
