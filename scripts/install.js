import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { root, run, which } from "./run.js";

const GOLANGCI_LINT = "v2.15.0";

/** Installs the npm packages, unless they are newer than the lock file. */
export function installNodePackages() {
  const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
    run("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"]);
  }
}

/** Builds the Go linter outside our module, whose dependencies it would otherwise swell, and returns its path. */
export function installGoLinter() {
  const directory = join(root, ".cache", `golangci-lint-${GOLANGCI_LINT}`);
  const linter = join(directory, "golangci-lint");
  if (!existsSync(linter)) {
    const source = `github.com/golangci/golangci-lint/v2/cmd/golangci-lint@${GOLANGCI_LINT}`;
    run("go", ["install", source], { GOBIN: directory });
  }
  return linter;
}

/**
 * Installs the tests' Debian packages, but only as root or in CI. Otherwise
 * returns a sentence that tells the user how to, if any is missing.
 */
export function installDebianPackages() {
  const wanted = readFileSync(join(root, "scripts/debian-packages.txt"), "utf8").match(/\S+/g);
  if (!which("dpkg-query"))
    return "The tests' tools are listed, by their Debian names, in scripts/debian-packages.txt.";
  const missing = wanted.filter((name) => !isInstalled(name));
  if (missing.length === 0) return undefined;

  const install = ["install", "-y", "--no-install-recommends", ...missing];
  const isRoot = process.getuid() === 0;
  if (!isRoot && !process.env.CI) return `To run every test: sudo apt-get ${install.join(" ")}`;
  for (const args of [["update"], install]) {
    run(isRoot ? "env" : "sudo", ["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", ...args]);
  }
  return undefined;
}

function isInstalled(name) {
  const { stdout } = spawnSync("dpkg-query", ["--status", name], { encoding: "utf8" });
  return stdout.includes("Status: install ok installed");
}
