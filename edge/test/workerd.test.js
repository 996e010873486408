import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { root } from "../../scripts/run.js";
import { conformance, expectTokenRequired, ORIGIN } from "./conformance.js";
import { awaitLine, startWorkerd } from "./hosts.js";
import { pressure } from "./pressure.js";
import { send } from "./send.js";

const LIMIT = 110e6;

let host;
let inspector;
let asked = 0;

beforeAll(async () => {
  host = await startWorkerd({ ELFWRIGHT_CORS_ORIGINS: `https://other.example, ${ORIGIN}/` });
  inspector = new WebSocket(host.inspector).setMaxListeners(0);
  await once(inspector, "open");
});
afterAll(() => host.stop());

async function inspect(method) {
  const [id, messages] = [++asked, on(inspector, "message")];
  inspector.send(JSON.stringify({ id, method }));
  for await (const [text] of messages) if (JSON.parse(text).id === id) return JSON.parse(text).result;
}

/** V8 counts the objects and the buffers. It leaves out wasm memories, which the test's wrapper adds up after a collection. */
async function bytesInUse() {
  const wasm = Number((await send(`${host.url}/wasm-memory`)).text);
  const { usedSize, backingStorageSize } = await inspect("Runtime.getHeapUsage");
  expect(wasm).toBeGreaterThan(0);
  expect(usedSize).toBeLessThan(10e6);
  return wasm + backingStorageSize;
}

/** Requests that are under way make new garbage between the collection and the count, so it may take another look. */
async function expectWithinMemory() {
  let bytes = Infinity;
  for (let looks = 0; looks < 40 && bytes >= LIMIT; looks++) bytes = await bytesInUse();
  expect(bytes).toBeLessThan(LIMIT);
}

test("it is within Cloudflare's limits on size and start-up", () => {
  expect(statSync(`${root}dist/edge.wasm`).size).toBeLessThan(63 << 20);
  const [nanosecondsOfCPU] = readFileSync(`/proc/${host.process.pid}/schedstat`, "utf8").split(" ");
  expect(Number(nanosecondsOfCPU)).toBeLessThan(1e9);
});

conformance(() => host);
pressure(() => host, expectWithinMemory);

test("wrangler serves the page and the API locally, with a token", async () => {
  const args = [
    `${root}scripts/wrangler.js`,
    "--ip=127.0.0.1",
    "--port=0",
    "--inspector-port=0",
    "--var=ELFWRIGHT_TOKEN:sesame",
  ];
  const wrangler = spawn("node", args, { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => wrangler.kill() && once(wrangler, "exit"));
  const [, url] = await awaitLine(wrangler.stdout, /Ready on (http:\/\/[\d.:]+)/);
  await expectTokenRequired({ url }, "sesame");
  expect(await (await fetch(url)).text()).toContain("<title>Elfwright");
  const [module] = (await (await fetch(`${url}/widget.js`)).text()).match(/assets\/[\w.-]*wasm[\w.-]*/);
  const { status, headers } = await fetch(`${url}/${module}`, { method: "HEAD" });
  expect([status, headers.get("Access-Control-Allow-Origin")]).toEqual([200, "*"]);
});
