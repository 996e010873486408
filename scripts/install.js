import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { root, run, runNpm, which } from "./run.js";

const GO_TOOLS = {
  "golangci-lint": "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0",
  actionlint: "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12",
};

/** With the flags of our own command, a tool shares its compiled standard library. */
const QUICKLY = ["-trimpath", "-ldflags=-s -w"];

/** Installs a folder's npm packages, unless they are newer than its lock file. */
export function installNodePackages(folder = ".") {
  const modified = (path) => statSync(join(root, folder, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
    // No package needs its scripts, and our own "prepare" would start the build again.
    runNpm(["ci", "--prefix", folder, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
  }
}

/** Builds a tool outside our module, whose dependencies it would otherwise swell, and returns its path. */
export function installGoTool(name) {
  const directory = join(root, ".cache", GO_TOOLS[name].split("/").pop());
  if (!existsSync(join(directory, name)))
    run("go", ["install", ...QUICKLY, GO_TOOLS[name]], { GOBIN: directory, CGO_ENABLED: "0" });
  return join(directory, name);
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
