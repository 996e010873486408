import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Gate } from "../src/gate";
import { Buffers, Upload } from "../src/upload";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a gate admits in order, and one that gives up unblocks those behind it", async () => {
  const gate = new Gate(10, 1000);
  await gate.enter(6, 0);
  const [heavy, light] = [gate.enter(6, 100), gate.enter(1, 200)];
  expect(await gate.enter(1, 0)).toBeUndefined();
  await vi.advanceTimersByTimeAsync(100);
  expect([await heavy, (await light)?.held]).toEqual([undefined, true]);
});

test("a ticket that is never given back expires", async () => {
  const gate = new Gate(1, 1000);
  const lost = await gate.enter(1, 0);
  vi.advanceTimersByTime(999);
  expect(await gate.enter(1, 0)).toBeUndefined();
  vi.advanceTimersByTime(1);
  expect([(await gate.enter(1, 0))?.held, lost?.held]).toEqual([true, false]);
  lost?.[Symbol.dispose]();
  expect(await gate.enter(1, 0)).toBeUndefined();
});

test("an upload that comes too late cannot write into the next one's pages", async () => {
  const buffers = new Buffers(1 << 20, 10_000);
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const [slow, writer] = [new Upload(buffers, 1000), writable.getWriter()];
  const refusal = slow.read(readable, undefined);
  await writer.write(new Uint8Array(100_000).fill(1));
  await vi.advanceTimersByTimeAsync(1000);
  expect(await refusal).toBe("slow");
  slow[Symbol.dispose]();

  const [next, body] = [new Upload(buffers, 1000), new Uint8Array(200_000).fill(2)];
  expect(await next.read(new Response(body).body, body.length)).toBeUndefined();
  await writer.write(new Uint8Array(100_000).fill(1));
  await vi.advanceTimersByTimeAsync(1);
  expect(Buffer.concat(next.chunks).equals(body)).toBe(true);
  expect(buffers.spare).toEqual([]);
});
