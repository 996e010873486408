// Starts the two hosts of the HTTP API on loopback, for the tests and the benchmarks.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { root } from "../../scripts/run.js";

export const command = join(root, "dist/elfwright");
/** The edge's limit, which `serve` is given too. */
export const MAX_BODY = 25 << 20;
const JOBS = 2;

/** Returns the first line of a stream that matches. */
export function awaitLine(input, pattern) {
  return new Promise((resolve, reject) => {
    const seen = [];
    createInterface({ input })
      .on("line", (line) => (pattern.test(line) ? resolve(pattern.exec(line)) : seen.push(line)))
      .on("close", () => reject(new Error(`no line matches ${pattern}:\n${seen.join("\n")}`)));
  });
}

class Host {
  /** All that the process has printed. */
  log = "";

  constructor(process) {
    this.process = process;
    this.ended = once(process, "close");
    for (const stream of [process.stdout, process.stderr]) stream.on("data", (text) => (this.log += text));
  }

  /** The process and its children. */
  get pids() {
    const { pid } = this.process;
    const children = (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [];
    return [pid, ...readdirSync(`/proc/${pid}/task`).flatMap(children).map(Number)];
  }

  /** Sums VmRSS or VmHWM over them. */
  megabytes(field) {
    const of = (pid) => new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0;
    return this.pids.reduce((sum, pid) => sum + (of(pid) * 1024) / 1e6, 0);
  }

  async stop() {
    this.process.kill(this.stopSignal);
    await this.ended;
  }
}

/** `settings` are the environment variables that both hosts read. */
export async function startServe(settings = {}, args = [], program = command) {
  const env = { ...process.env, XDG_CACHE_HOME: join(root, ".cache/serve"), ...settings };
  const flags = ["--listen=0", `--max-upload=${MAX_BODY >> 20}`, `--jobs=${JOBS}`, ...args];
  const host = new Host(spawn(program, ["serve", ...flags], { env }));
  [host.url] = await awaitLine(host.process.stderr, /http:\/\/[\d.:]+/);
  return Object.assign(host, { jobs: JOBS });
}

/** Local workerd lets the clock run, which Cloudflare's does not, and has no limit on memory. */
const WRAPPER = `import worker from "worker.js";
const now = Date.now();
Date.now = () => now;
performance.now = () => 0;
const memories = new Set();
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, args) {
    const instance = new Instance(...args);
    memories.add(instance.exports.memory);
    return instance;
  },
});
function total() {
  gc();
  return [...memories].reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
}
export default {
  fetch: (request, ...rest) => (request.url.endsWith("/wasm-memory") ? Response.json(total()) : worker.fetch(request, ...rest)),
};`;

/**
 * Runs what `wrangler deploy` would upload in bare workerd, with no network. The proxies that `wrangler dev`
 * puts in front would hide how it treats slow and vanished clients.
 */
export async function startWorkerd(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "elfwright-edge-"));
  execFileSync("node", [join(root, "scripts/wrangler.js"), "deploy", "--dry-run", "--outdir", folder]);
  const wasm = readdirSync(folder).find((name) => name.endsWith(".wasm"));
  const [, date] = /"compatibility_date": (".*")/.exec(readFileSync(join(root, "edge/wrangler.jsonc"), "utf8"));
  writeFileSync(join(folder, "wrapper.js"), WRAPPER);
  writeFileSync(
    join(folder, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      v8Flags = ["--expose-gc"],
      sockets = [(name = "http", address = "127.0.0.1:0", service = "main")],
      services = [(name = "internet", network = (allow = [])), (name = "main", worker = (
        compatibilityDate = ${date},
        modules = [(name = "wrapper.js", esModule = embed "wrapper.js"), (name = "worker.js", esModule = embed "worker.js"),
          (name = "${wasm}", wasm = embed "${wasm}")],
        bindings = [${Object.entries(settings).map(([name, text]) => `(name = "${name}", text = "${text}")`)}]))]);`,
  );
  const args = ["serve", join(folder, "config.capnp"), "--control-fd=3", "--inspector-addr=127.0.0.1:0"];
  const workerd = createRequire(import.meta.url)("workerd").default;
  const host = new Host(spawn(workerd, args, { stdio: ["ignore", "pipe", "pipe", "pipe"] }));
  const listening = (event) => awaitLine(host.process.stdio[3], new RegExp(`"${event}".*"port":(\\d+)`));
  const [[, port], [, inspector]] = await Promise.all([listening("listen"), listening("listen-inspector")]);
  rmSync(folder, { recursive: true });
  const addresses = { url: `http://127.0.0.1:${port}`, inspector: `ws://127.0.0.1:${inspector}/main` };
  return Object.assign(host, addresses, { jobs: 1, stopSignal: "SIGKILL" });
}

export const hosts = { workerd: startWorkerd, serve: startServe };
