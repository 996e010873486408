// How any host must behave at its limits. Both are given the edge's.
import { expect, test } from "vitest";
import { expectProblem } from "./conformance.js";
import { MAX_BODY } from "./hosts.js";
import {
  DAMAGED,
  expanding,
  expandingTar,
  LARGE_ROWS,
  LIBRARY,
  largest,
  make,
  native,
  OBJECT,
  objectWith,
  read,
} from "./samples.js";
import { begin, finish, send } from "./send.js";

const PLACES = 32;

/** `observe` is called whenever the host should be at its fullest. */
export function pressure(host, observe = () => {}) {
  const url = (path) => `${host().url}/v1/${path}`;
  const verdict = native("check", DAMAGED, "--format=json");
  const expectSmallAnswered = async () =>
    expect((await send(url(`check?filename=${DAMAGED}`), read(DAMAGED))).text).toBe(verdict);
  const large = largest();

  test("the largest files are answered, plain and wrapped, and small ones between them", async () => {
    const bodies = [
      large,
      large,
      ...["gzip -1 <in", "zip -q1 - in", "zstd -qc in"].map((tool) => make(`${tool} >out`, large)),
    ];
    const replies = bodies.map(async (body, i) => {
      const { text } = await send(url(`relocs?offset=${LARGE_ROWS - 1}`), body, { chunked: i === 1 });
      await observe();
      expect(JSON.parse(text)).toMatchObject({ total: LARGE_ROWS, rows: [{ symbol: "target" }] });
    });
    await Promise.all([...replies, ...Array.from({ length: 12 }, expectSmallAnswered)]);
    expect(JSON.parse((await send(url("check"), bodies[2])).text).errors).toBe(0);
  });

  test("input that expands is refused, and a trap spoils no other request", async () => {
    const refusals = [
      [expanding(read(OBJECT), 2000), /unpacking.*limit/],
      [expandingTar(2000), /expands to more than/],
      // This passes the budget, and then the memory itself ends.
      [expanding(read(OBJECT), 45), /needs more memory/],
    ].map(async ([body, detail]) => expectProblem(await send(url("check"), body), 413, detail));
    await Promise.all([...refusals, expectSmallAnswered(), expectSmallAnswered()]);
    await observe();
    await Promise.all([expectSmallAnswered(), expectSmallAnswered()]);
  });

  test("a full queue is refused at once, and those in it succeed", async () => {
    const body = read(DAMAGED);
    const held = Array.from({ length: PLACES + 1 }, () => begin(url(`check?filename=${DAMAGED}`)));
    for (const { outgoing } of held) outgoing.write(body.subarray(0, 100));
    const refused = await Promise.any(held.map((exchange) => exchange.reply.then(() => exchange)));
    const reply = await finish(refused);
    expectProblem(reply, 503, /try again/);
    expect(reply.headers["retry-after"]).toBe("1");
    expect((await send(url("health"), "", { method: "GET" })).status).toBe(200);
    await observe();
    for (const exchange of held.filter((other) => other !== refused)) {
      exchange.outgoing.end(body.subarray(100));
      expect((await finish(exchange)).text).toBe(verdict);
    }
  });

  test("a large upload that stalls holds up no small one", async () => {
    const { outgoing } = begin(url("check"), { headers: { "Content-Length": MAX_BODY } });
    await new Promise((sent) => outgoing.write(large.subarray(1), sent));
    await expectSmallAnswered();
    await observe();
    outgoing.destroy();
  });

  test("a client that stops reading is dropped, and can tell that its reply is not whole", async () => {
    const stalled = Array.from({ length: host().jobs }, () => begin(url("relocs?limit=0")));
    for (const { outgoing } of stalled) outgoing.end(large);
    await Promise.all(stalled.map(({ reply }) => reply));
    await observe();
    await expectSmallAnswered();
    const ending = (exchange) => finish(exchange).then(({ text }) => text.slice(-40), String);
    expect(await Promise.race(stalled.map(ending))).toMatch(/broken off\n$|aborted/);
    for (const { outgoing } of stalled) outgoing.destroy();
  });

  test("2,000 mixed requests, 16 at a time, are answered rightly in flat memory", async () => {
    const good = (file, route, query = "", ...options) => {
      const [body, want] = [read(file), native(route, file, ...options, "--format=json")];
      return async () => expect((await send(url(`${route}?filename=${file}&${query}`), body)).text).toBe(want);
    };
    const [cut, bomb, tarBomb, rows] = [
      read(LIBRARY).subarray(0, 3000),
      expanding(read(OBJECT), 100),
      expandingTar(500),
      objectWith(30000),
    ];
    const abandon = (path, body, moment) => async () => {
      const exchange = begin(url(path), { headers: { "Content-Length": body.length } });
      await moment(exchange, body);
      exchange.outgoing.destroy();
    };
    const refused =
      (status, ...request) =>
      async () =>
        expect((await send(url("check"), ...request)).status).toBe(status);
    // How many of each are in 200 requests.
    const mix = [
      [40, good(OBJECT, "check")],
      [20, good(DAMAGED, "check")],
      [30, good(LIBRARY, "relocs")],
      [20, good(LIBRARY, "cfg", "function=vm_run", "vm_run")],
      [20, good(OBJECT, "types")],
      [20, async () => expect(JSON.parse((await send(url("check"), cut)).text).errors).toBeGreaterThan(0)],
      [17, refused(413, "", { headers: { "Content-Length": 2 ** 32 }, unended: true })],
      [1, refused(413, Buffer.alloc(MAX_BODY + 1), { chunked: true, unended: true })],
      [1, refused(413, bomb)],
      [10, refused(413, tarBomb)],
      [
        10,
        abandon(
          "check",
          rows,
          ({ outgoing }, body) => new Promise((sent) => outgoing.write(body.subarray(0, 1e5), sent)),
        ),
      ],
      [10, abandon("check", read(OBJECT), ({ outgoing }, body) => new Promise((sent) => outgoing.end(body, sent)))],
      [1, abandon("relocs?limit=0", rows, ({ outgoing, reply }, body) => outgoing.end(body) && reply)],
    ].flatMap(([count, request]) => Array(count).fill(request));
    expect(mix).toHaveLength(200);

    const pids = host().pids;
    const [early, late] = [[], []];
    let next = 0;
    const client = async () => {
      for (let i = next++; i < 2000; i = next++) {
        await mix[(i * 77) % mix.length]();
        if (i % 20 === 0) (i < 1000 ? early : late).push(host().megabytes("VmRSS"));
        if (i % 250 === 0) await observe();
      }
    };
    await Promise.all(Array.from({ length: 16 }, client));
    expect(host().pids).toEqual(expect.arrayContaining(pids));
    // A peak depends on when the collector runs. A leak also raises the usual level.
    const usual = late.sort((a, b) => a - b)[late.length >> 1];
    expect(usual, "resident megabytes, against the first half's peak").toBeLessThan(Math.max(...early) * 1.1);
  });

  test("nothing of a file has been logged", () => expect(host().log).not.toMatch(/vm_run|target|\.pie|bases/));
}
