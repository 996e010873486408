import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/run.js";
import { conformance, expectProblem, expectTokenRequired, ORIGIN } from "./conformance.js";
import { startServe } from "./hosts.js";
import { pressure } from "./pressure.js";
import { OBJECT, objectWith, read } from "./samples.js";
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

test("a slow upload and a long analysis are stopped, and later requests are answered", async () => {
  const hasty = await another({}, ["--timeout=1s", "--jobs=1"]);
  const check = (...request) => send(`${hasty.url}/v1/check`, ...request);
  // On a busy machine any request may take a second, so one that should succeed is repeated until it does.
  const eventually = (ask) => expect.poll(ask, { timeout: 120_000 });
  const expectAnswered = () => eventually(async () => (await check(read(OBJECT))).status).toBe(200);

  expectProblem(await check("\x7fELF", { chunked: true, unended: true }), 408, /in time/);
  await expectAnswered();
  const [, worker] = hasty.pids;
  process.kill(worker, "SIGSTOP");
  await eventually(async () => JSON.parse((await check(read(OBJECT))).text)).toMatchObject({
    status: 503,
    detail: expect.stringMatching(/takes longer/),
  });
  await expectAnswered();
  expect(hasty.pids).not.toContain(worker);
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
