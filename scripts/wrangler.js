// npm run edge -- [ARGUMENT...]: runs wrangler on edge/wrangler.jsonc. Without a command, it starts workerd locally.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { installNodePackages } from "./install.js";
import { root } from "./run.js";

/** Otherwise even a local run sends usage data, looks for an update, and asks Cloudflare where the machine is. */
const QUIET = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

installNodePackages("edge");
const args = process.argv.slice(2);
if (!args[0] || args[0].startsWith("-")) args.unshift("dev");
const wrangler = spawn(join(root, "edge/node_modules/.bin/wrangler"), args, {
  cwd: join(root, "edge"),
  stdio: "inherit",
  env: { ...process.env, ...QUIET },
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => wrangler.kill(signal));
wrangler.on("exit", (status) => process.exit(status ?? 1));
