// node bench/worker-memory.js: loads the Worker in local workerd, and prints what the platform counts beside the process's own size.
import { on, once } from "node:events";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { startWorkerd } from "../edge/test/hosts.js";
import { expanding, largest, make, OBJECT, read } from "../edge/test/samples.js";
import { send } from "../edge/test/send.js";

const WebSocket = createRequire(new URL("../edge/", import.meta.url))("ws");
const ROUNDS = 3;

const host = await startWorkerd();
const inspector = new WebSocket(host.inspector).setMaxListeners(0);
await once(inspector, "open");
let asked = 0;

/** The JavaScript heap and its buffers, garbage included. */
async function heapBytes() {
  const [id, messages] = [++asked, on(inspector, "message")];
  inspector.send(JSON.stringify({ id, method: "Runtime.getHeapUsage" }));
  for await (const [text] of messages) {
    const reply = JSON.parse(text);
    if (reply.id === id) return reply.result.usedSize + reply.result.backingStorageSize;
  }
}

const idle = host.megabytes("VmRSS");
await send(`${host.url}/v1/check`, read(OBJECT)); // which compiles the module
const large = largest();
const bodies = [large, large, large, make("gzip -1 <in >out", large), expanding(read(OBJECT), 45)];
let peak = 0;
for (let round = 0; round < ROUNDS; round++) {
  const replies = Promise.all(bodies.map((body) => send(`${host.url}/v1/check`, body)));
  while (!(await Promise.race([replies, sleep(20)]))) peak = Math.max(peak, await heapBytes());
}
const wasm = Number((await send(`${host.url}/wasm-memory`)).text);
console.table({
  "The isolate at its peak, with garbage": Math.round((wasm + peak) / 1e6),
  "The isolate after a collection": Math.round((wasm + (await heapBytes())) / 1e6),
  "The process before any request": Math.round(idle),
  "The process at its peak": Math.round(host.megabytes("VmHWM")),
});
inspector.close();
await host.stop();
