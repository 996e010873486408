// Runs every check, also after one has failed, and ends with what failed and what was skipped.
import { execFileSync } from "node:child_process";
import { goTest } from "./go-test.js";
import { installDebianPackages, installGoTool, installNodePackages } from "./install.js";
import { attempt, browserPath, launch, which } from "./run.js";
import { installTrackers } from "./trackers.js";

const OTHER_SYSTEMS = [
  ["darwin", "arm64"],
  ["windows", "amd64"],
];

// With the build's own flag, the linter, the tests and the examples reuse the packages that it compiled. The linter includes vet.
process.env.GOFLAGS = `${process.env.GOFLAGS ?? ""} -trimpath -vet=off`;

// On a fresh machine the build and the downloads take minutes each, and neither needs the other.
const built = launch("node", ["scripts/build.js"]);
const advice = installDebianPackages();
if (advice) console.log(advice);
const skipped = installTrackers();
const linter = installGoTool("golangci-lint");
if (!(await built)) process.exit(1);

const failed = [];

const goSetting = (name) => execFileSync("go", ["env", name], { encoding: "utf8" }).trim();
const missing = (programs) => programs.split(" ").filter((program) => !which(program));

/** `lacks` lists what the step needs and this machine does not have. */
async function step(name, check, lacks = []) {
  if (lacks.length > 0) return skipped.push(`${name}, which needs ${lacks.join(", ")}`);
  console.log(`\n== ${name}, ${Math.round(process.uptime())} s from the start`);
  if (!(await check())) failed.push(name);
}

/** Optimising would take most of the time, and nothing runs the result. */
function crossCompiles([GOOS, GOARCH]) {
  const flags = ["-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w", "-pgo=off"];
  const output = `.cache/elfwright-${GOOS}`;
  return attempt("go", ["build", ...flags, "-o", output, "./cmd/elfwright"], { GOOS, GOARCH, CGO_ENABLED: "0" });
}

await step("Biome", () => attempt("npx", ["biome", "ci", "--error-on-warnings"]));
await step("TypeScript", () => attempt("npx", ["tsc"]));
await step("golangci-lint", () => {
  const lint = (packages, env) => attempt(linter, ["run", "--allow-parallel-runners", packages], env);
  return (
    lint("./...") &&
    lint("./wasm/module", { GOOS: "wasip1", GOARCH: "wasm" }) &&
    lint("./internal/node", { GOOS: "js", GOARCH: "wasm" })
  );
});
await step("The command for macOS and Windows", () => OTHER_SYSTEMS.every(crossCompiles));
await step("Go tests", async () => {
  const result = await goTest();
  for (const [reason, count] of result.skipped) skipped.push(`${reason} (${count})`);
  return result.passed;
});
// The detector slows tests tenfold, so it gets the packages that start goroutines, and the tests that share one file among many.
function raceTests() {
  const race = (...args) => attempt("go", ["test", "-race", ...args]);
  const primitives = race("./core/work", "./core/source", "./core/finding", "./wasm/server");
  const oneRewrite = "^TestProgramsSurviveTheWholeCycle/^aarch64";
  return race("-run", `^TestThreads|${oneRewrite}`, "./core/api", "./core/rewrite") && primitives;
}
await step("The race detector", raceTests, goSetting("CGO_ENABLED") === "1" ? [] : ["a C compiler"]);
await step("Vitest", () =>
  attempt("npx", ["vitest", "run", "--testTimeout=120000", "--exclude=.cache/**", ".test.ts"]),
);
function edgeTests() {
  installNodePackages("edge");
  return attempt("npx", ["vitest", "run", "--root", "edge"]);
}
await step(
  "The suite for the HTTP API, the Action and the npm package",
  edgeTests,
  missing("ar as gcc git xz zip zstd"),
);
await step("Playwright", () => attempt("npx", ["playwright", "test"]), [
  ...(browserPath() ? [] : ["chromium on PATH or in CHROMIUM"]),
  ...missing("bpftool gcc gdb objcopy pahole strip zip"),
]);

console.log();
for (const what of skipped) console.log(`Skipped: ${what}`);
if (advice) console.log(advice);
if (skipped.length > 0 && process.env.CI) failed.push("CI may skip nothing");
console.log(failed.length > 0 ? `Failed: ${failed.join(", ")}` : "Every check that ran has passed.");
process.exitCode = failed.length > 0 ? 1 : 0;
