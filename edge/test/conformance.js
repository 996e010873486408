// What a client may expect of any host.
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, test } from "vitest";
import { MAX_BODY } from "./hosts.js";
import { DAMAGED, LIBRARY, make, native, OBJECT, objectWith, read } from "./samples.js";
import { replyFaults, sarifFaults } from "./schemas.js";
import { send, sendForm } from "./send.js";

export const ORIGIN = "https://tracker.example";

/** A case, a route with its query, and the same options on the command line. */
const QUESTIONS = [
  [DAMAGED, "check?"],
  [DAMAGED, "check?only=elf,reloc", "--only=elf,reloc"],
  [LIBRARY, "info?"],
  [LIBRARY, "symbols?name=vm", "--name=vm"],
  [LIBRARY, "relocs?table=RELR&offset=2&limit=3", "--table=RELR", "--offset=2", "--limit=3"],
  [LIBRARY, "relocs?count", "--count"],
  [LIBRARY, "relocs?explain&limit=2", "--explain", "--limit=2"],
  [LIBRARY, "functions?flow&sort=size", "--flow", "--sort=size"],
  [LIBRARY, "disasm?function=vm_run&syntax=intel", "vm_run", "--syntax=intel"],
  [LIBRARY, "cfg?function=vm_run", "vm_run"],
  [LIBRARY, "unwind?"],
  ["../crash/sample/shop.tar.gz", "crash?frame=1", "--frame=1"],
  ["../crash/sample/shop.tar.gz", "deps?symbol=malloc", "--symbol=malloc"],
  [OBJECT, "dwarf?levels=2", "--levels=2"],
  [OBJECT, "types?min-size=8", "--min-size=8"],
  [OBJECT, "types?summary", "--summary"],
  ["bpf/bpfel-dwarf5-plain.o", "btf?"],
  ["riscv/gcc-dwarf5.o", "lines?"],
  ["riscv/gcc-dwarf5.o", "addr?address=.text+0x2&address=.text%2B4", ".text+0x2", ".text+4"],
];

export function expectProblem(reply, status, detail) {
  expect([reply.status, reply.headers["content-type"]], reply.text).toEqual([status, "application/problem+json"]);
  expect(JSON.parse(reply.text)).toEqual({ status, title: expect.any(String), detail: expect.stringMatching(detail) });
}

export function conformance(host) {
  const post = (path, body, options) => send(`${host().url}/v1/${path}`, body, options);
  const get = (path) => post(path, "", { method: "GET" });
  const json = async (...request) => JSON.parse((await post(...request)).text);

  test("it says that it is healthy, and describes itself in valid OpenAPI", async () => {
    expect(JSON.parse((await get("health")).text).status).toBe("ok");
    const description = JSON.parse((await get("openapi.json")).text);
    expect(await new Validator().validate(description)).toEqual({ valid: true });
    const asked = new Set(QUESTIONS.map(([, path]) => `/v1/${path.split("?")[0]}`));
    expect(new Set(Object.keys(description.paths))).toEqual(asked.add("/v1/health").add("/v1/openapi.json"));
  });

  test.for(QUESTIONS)("%s: %s is the command line's answer, as described", async ([file, path, ...options]) => {
    const description = JSON.parse((await get("openapi.json")).text);
    const [route] = path.split("?");
    const operation = description.paths[`/v1/${route}`].post;
    const reply = await post(`${path}&filename=${file}`, read(file));
    expect([reply.status, reply.headers["content-type"]]).toEqual([200, "application/json"]);
    expect(reply.text).toBe(native(route, file, ...options, "--format=json"));
    expect(replyFaults(description, route, JSON.parse(reply.text))).toEqual([]);

    for (const format of operation.parameters.find(({ name }) => name === "format").schema.enum) {
      const { text, headers } = await post(`${path}&filename=${file}&format=${format}`, read(file));
      const printed = native(route, file, ...options, `--format=${format}`);
      expect(text.slice(0, printed.length)).toBe(printed);
      expect(text.slice(printed.length)).toMatch(/^(note: .*\n)*$/); // the command's standard error
      expect(Object.keys(operation.responses[200].content)).toContain(headers["content-type"]);
    }
  });

  test("SARIF fits its schema, whatever the file is called", async () => {
    const archive = make("ar rc out $cases/badrel/*.pie $cases/dwarf/*.o $cases/pairs/*");
    for (const body of [archive, read(DAMAGED), read(OBJECT)]) {
      const log = await json(`check?format=sarif&filename=${encodeURIComponent("c:\\a b%[é]{0}#?")}`, body);
      expect(sarifFaults(log)).toEqual([]);
      const { findings } = await json("check", body);
      expect(log.runs[0].results).toHaveLength(findings.flatMap(({ occurrences }) => occurrences).length);
      expect(sarifFaults({ ...log, runs: [{ ...log.runs[0], results: [{ level: "grave" }] }] })).not.toEqual([]);
    }
  });

  test("a file may be wrapped, or come without a length", async () => {
    const { rows } = await json("symbols", read(LIBRARY));
    for (const script of ["gzip <in >out", "xz <in >out", "zip -q - in >out", "tar --zstd -cf out in"]) {
      expect((await json("symbols", make(script, read(LIBRARY)), { chunked: true })).rows).toEqual(rows);
    }
    const several = make(`ar rc out $cases/${OBJECT} $cases/${LIBRARY}`);
    expect((await json("info", several)).total).toBe(2);
    expectProblem(await post("symbols", several), 422, /several ELF files.*bases\.o/);
    expect((await json("symbols?member=x64-gcc-relr.so", several)).rows).toEqual(rows);
  });

  test("a form brings a second file", async () => {
    const source = "struct apart { int a; } v;";
    const part = (name) =>
      make(`gcc -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. -c -xc in -o s.o; mv ${name} out`, source);
    const parts = [
      ["file", part("s.o"), "s.o"],
      ["with", part("s.dwo"), "s.dwo"],
    ];
    const form = (path, chosen) => sendForm(`${host().url}/v1/${path}`, chosen);
    expect(JSON.parse((await form("types?name=apart", parts)).text).total).toBe(1);
    expect((await form("types", parts.slice(0, 1))).text).not.toContain("apart");
    expect(JSON.parse((await form("info", parts)).text).name).toBe("s.o");
    expectProblem(await form("info", parts.slice(1)), 400, /no part "file"/);
    expectProblem(await form("info", [parts[0], parts[0]]), 400, /twice/);
    expectProblem(await form("info", [["flie", "x"]]), 400, /"flie"; its parts are file, with/);
  });

  test("a form brings the original of a rewrite", async () => {
    const [file, against] = ["pairs/bad-relr22.so", LIBRARY];
    const parts = Object.entries({ file, against }).map(([part, name]) => [part, read(name), name]);
    const { text } = await sendForm(`${host().url}/v1/check`, parts);
    expect(text).toBe(native("check", file, "--against", against, "--format=json"));
    expect(text).toContain('"rule":"rewrite/');
    expectProblem(await post("check?against=a.out", read(file)), 400, /multipart/);
  });

  test("a list comes by the page, or whole", async () => {
    const object = objectWith(10000);
    const page = await json("relocs", object);
    expect([page.total, page.rows.length]).toEqual([10000, 1000]);
    const whole = await post("relocs?limit=0", object);
    expect(whole.headers["transfer-encoding"]).toBe("chunked");
    const { rows } = JSON.parse(whole.text);
    expect(rows).toHaveLength(10000);
    expect((await json("relocs?offset=9990", object)).rows).toEqual(rows.slice(9990));
  });

  test("each mistake has its status, and says what to do", async () => {
    const file = read(LIBRARY);
    expectProblem(await post("chekc", file), 404, /openapi\.json/);
    expectProblem(await post("optimize", file), 404, /optimize/);
    expectProblem(await get("check"), 405, /takes POST/);
    expect((await get("check")).headers.allow).toBe("POST, OPTIONS");
    expectProblem(await post("health"), 405, /takes GET/);
    expectProblem(await post("check"), 400, /empty/);
    expectProblem(await post("check?onyl=elf", file), 400, /no option "onyl"; it has only/);
    expectProblem(await post("check", "https://files.example/a.out\n"), 415, /text/);
    expectProblem(await post("cfg?function=absent", file), 422, /absent/);
    expectProblem(await post("info", file.subarray(0, 20)), 422, /header/);
    const headers = { "Content-Type": "multipart/form-data" };
    expectProblem(await post("info", file, { headers }), 400, /boundary/);
  });

  test("a body past the limit is refused before it has ended", async () => {
    const headers = { "Content-Length": MAX_BODY + 1 };
    expectProblem(await post("check", "", { headers, unended: true }), 413, `${MAX_BODY} bytes`);
    const reply = await post("check", Buffer.alloc(MAX_BODY + 1), { chunked: true, unended: true });
    expectProblem(reply, 413, `${MAX_BODY} bytes`);
  });

  test("only the configured origins may read a reply, an error too", async () => {
    const allowed = async (Origin, method, path) =>
      (await post(path, "", { method, headers: { Origin } })).headers["access-control-allow-origin"];
    for (const request of [
      ["OPTIONS", "check"],
      ["POST", "check"],
      ["GET", "health"],
    ]) {
      expect(await allowed(ORIGIN, ...request)).toBe(ORIGIN);
      expect(await allowed(`${ORIGIN}.other.example`, ...request)).toBeUndefined();
    }
  });
}

/** For a host that was started with this token. */
export async function expectTokenRequired(host, token) {
  const check = (headers) => send(`${host.url}/v1/check`, read(OBJECT), { headers });
  for (const headers of [{}, { Authorization: `Bearer ${token}x` }, { Authorization: `Basic ${token}` }]) {
    const reply = await check(headers);
    expectProblem(reply, 401, /Bearer/);
    expect(reply.headers["www-authenticate"]).toBe("Bearer");
  }
  expect((await check({ Authorization: `Bearer ${token}` })).status).toBe(200);
  expect((await send(`${host.url}/v1/health`, "", { method: "GET" })).status).toBe(200);
  const preflight = await send(`${host.url}/v1/check`, "", { method: "OPTIONS" });
  expect([preflight.status, preflight.headers["access-control-allow-headers"]]).toEqual([
    204,
    "Authorization, Content-Type",
  ]);
}
