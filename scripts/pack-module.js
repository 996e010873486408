// The site has the module as xz, which the page expands itself: that needs nothing of the server, and is a third smaller than gzip.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { stripTraces } from "./strip-traces.js";
import { editSections, number, takeNumber } from "./wasm-sections.js";

const DATA_SECTION = 11;
/** A segment is its memory and `i32.const`, an address, `end`, a size and its bytes. */
const SEGMENT_START = [0, 0x41];
const END = 0x0b;

/** Go's linker cuts the data into 100,000 segments, to skip runs of zeros. Their addresses compress worse than the zeros. */
function joinSegments(contents) {
  const segments = [];
  for (let [, rest] = takeNumber(contents); rest.length > 0; ) {
    const [address, afterAddress] = takeNumber(rest.subarray(SEGMENT_START.length));
    const [size, bytes] = takeNumber(afterAddress.subarray(1));
    segments.push({ address, bytes: bytes.subarray(0, size) });
    rest = bytes.subarray(size);
  }
  const image = Buffer.alloc(segments.reduce((end, { address, bytes }) => Math.max(end, address + bytes.length), 0));
  for (const { address, bytes } of segments) image.set(bytes, address);
  return image;
}

/** Full stack traces would be a seventh of the download. The command has them, and fails where the page does. */
function packData(contents) {
  const image = joinSegments(contents);
  stripTraces(image);
  return Buffer.concat([Buffer.from([1, ...SEGMENT_START, 0, END, ...number(image.length)]), image]);
}

async function compress(bytes) {
  const { default: lzma } = await import("lzma-native"); // only now is it sure to be installed
  // Code is not aligned, so positions predict nothing (pb) and the byte before predicts more (lc).
  const options = { dictSize: 1 << 24, lc: 4, lp: 0, pb: 0, mode: lzma.MODE_NORMAL, mf: lzma.MF_BT4, niceLen: 273 };
  const filters = [{ id: lzma.FILTER_LZMA2, options }];
  return buffer(lzma.createStream("streamEncoder", { check: lzma.CHECK_CRC32, filters }).end(bytes));
}

/** Writes PATH.xz, unless it is already of this module: compressing takes many seconds. */
export async function packModule(path) {
  const module = editSections(readFileSync(path), (sections) =>
    sections.map(({ id, contents }) => ({ id, contents: id === DATA_SECTION ? packData(contents) : contents })),
  );
  const [packed, stamp] = [`${path}.xz`, `${path}.xz.of`];
  const digest = createHash("sha256").update(module).digest("hex");
  if (existsSync(packed) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  writeFileSync(packed, await compress(module));
  writeFileSync(stamp, digest);
}
