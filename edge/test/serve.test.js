import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/run.js";
import { conformance, expectProblem, expectTokenRequired, ORIGIN } from "./conformance.js";
import { startServe } from "./hosts.js";
import { pressure } from "./pressure.js";
import { expandingTar, OBJECT, objectWith, read } from "./samples.js";
import { begin, finish, send } from "./send.js";

let host;

beforeAll(async () => {
  host = await startServe({ ELFWRIGHT_CORS_ORIGINS: `https://other.example, ${ORIGIN}/` }, ["--memory=76"]);
});
afterAll(() => host.stop());

conformance(() => host);
pressure(() => host);

async function another(...options) {
  const started = await startServe(...options);
  onTestFinished(() => started.stop());
  return started;
}

test("it has kept the compiled module", () => expect(readdirSync(`${root}.cache/serve/elfwright`)).not.toEqual([]));

test("it can require a token", async () => expectTokenRequired(await another({ ELFWRIGHT_TOKEN: "sesame" }), "sesame"));

test("a slow upload and a long analysis are stopped, and the next request is answered", async () => {
  const url = `${(await another({}, ["--timeout=1s", "--memory=4096", "--jobs=1"])).url}/v1/check`;
  const [slow, long] = await Promise.all([
    send(url, "\x7fELF", { chunked: true, unended: true }),
    send(url, expandingTar(8000)),
  ]);
  expectProblem(slow, 408, /in time/);
  expectProblem(long, 503, /takes longer/);
  expect((await send(url, read(OBJECT))).status).toBe(200);
});

test("told to stop, with its workers, it finishes the reply under way and leaves no process", async () => {
  const stopping = await another();
  const exchange = begin(`${stopping.url}/v1/relocs?limit=0`);
  exchange.outgoing.end(objectWith(10000));
  await exchange.reply;
  const { pids } = stopping;
  for (const pid of pids) process.kill(pid, "SIGTERM");
  expect(JSON.parse((await finish(exchange)).text).rows).toHaveLength(10000);
  expect(await stopping.ended).toEqual([0, null]);
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});
