// The scripts run before any npm package is installed, so they use only Node's own modules.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** Runs a program in the project's root, on our terminal, and says whether it succeeded. */
export function attempt(program, args, env = {}) {
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: "inherit", env: { ...process.env, ...env } });
  if (error) console.error(`cannot run ${program}: ${error.message}`);
  return status === 0;
}

/** Runs a program that the rest of the script depends on. */
export function run(program, args, env) {
  if (attempt(program, args, env)) return;
  console.error(`failed: ${program} ${args.join(" ")}`);
  process.exit(1);
}

/** On Windows npm is a batch file, which only a shell can start. The arguments must need no quotes. */
export function runNpm(args) {
  if (process.platform === "win32") run("cmd", ["/d", "/c", "npm", ...args]);
  else run("npm", args);
}

/** Runs a script of an installed npm package. */
export function runScript(path, args) {
  run(process.execPath, [join(root, "node_modules", path), ...args]);
}

/** `platform` is Node's name for a system. */
export const commandName = (platform) => (platform === "win32" ? "elfwright.exe" : "elfwright");

export function buildCommand(path, env = {}) {
  run("go", ["build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/elfwright"], { CGO_ENABLED: "0", ...env });
}

/** Like `attempt`, while the script goes on. */
export async function launch(program, args) {
  const [status] = await once(spawn(program, args, { cwd: root, stdio: ["ignore", "inherit", "inherit"] }), "exit");
  return status === 0;
}

/** Returns the path of a program on PATH, if there is one. */
export function which(program) {
  return process.env.PATH.split(delimiter)
    .map((directory) => join(directory, program))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** The system's browser: we download none. */
export function browserPath() {
  return process.env.CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].map(which).find(Boolean);
}

export function launchOptions() {
  return { executablePath: browserPath(), args: ["--disable-quic"] };
}
