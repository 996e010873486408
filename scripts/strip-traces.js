// Removes what only a stack trace needs from an image of a Go program's memory: files, lines and inlined calls.
// Go's linker has no switch for that. The layouts are runtime.pcHeader and runtime._func, of one release.

const RELEASE = "go1.26";
/** The magic number; padding; the sizes of an instruction and of a pointer. */
const HEADER_START = Buffer.from([0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8]);
const HEADER = { count: 8, names: 32, units: 40, tables: 56, functions: 64 };
const FUNCTION = { name: 4, stack: 16, files: 20, lines: 24, tableCount: 28, firstLine: 36, dataCount: 43, rest: 44 };
/** internal/abi's PCDATA_InlTreeIndex and FUNCDATA_InlTree. */
const [INLINED_TABLE, INLINED_DATA] = [2, 3];
/** The field `gofunc` of runtime.moduledata, which starts with the addresses of the header and of the names. */
const FUNCTION_DATA = 320;
const NO_DATA = 0xffffffff;

/** The places in a function's record that hold the offsets of its further tables, and of its data. */
function slotsOf(record) {
  const run = (start, length) => Array.from({ length }, (_, i) => start + 4 * i);
  const tables = run(FUNCTION.rest, record.readUInt32LE(FUNCTION.tableCount));
  const data = run(FUNCTION.rest + 4 * tables.length, record[FUNCTION.dataCount]);
  return { record, tables, data };
}

/** A table is pairs of LEB128 numbers, and ends at a pair, other than the first, that starts with 0. */
function endOfTable(bytes, start) {
  let end = start;
  do {
    for (let numbers = 0; numbers < 2; ) if (bytes[end++] < 0x80) numbers++;
  } while (bytes[end] !== 0);
  return end + 1;
}

/** Keeps, of the items in `area`, only those whose offsets are in some slots, and closes them up. Offset 0 stays. */
function compact(area, endOf, slots) {
  const old = Buffer.from(area);
  const moved = new Map([[0, 0]]);
  let used = old.indexOf(0) + 1;
  area.fill(0, used);
  for (const [record, slot] of slots) {
    const start = record.readUInt32LE(slot);
    if (!moved.has(start)) {
      moved.set(start, used);
      used += old.copy(area, used, start, endOf(old, start));
    }
    record.writeUInt32LE(moved.get(start), slot);
  }
}

/** An item of data ends where the next starts. */
function clearInlinedCalls(area, functions) {
  const offsets = new Set(functions.flatMap(({ record, data }) => data.map((slot) => record.readUInt32LE(slot))));
  const starts = [...offsets].filter((offset) => offset !== NO_DATA).sort((a, b) => a - b);
  const ends = new Map(starts.map((start, i) => [start, starts[i + 1] ?? start]));
  for (const { record, data } of functions.filter(({ data }) => INLINED_DATA in data)) {
    const start = record.readUInt32LE(data[INLINED_DATA]);
    if (start !== NO_DATA) area.fill(0, start, ends.get(start));
    record.writeUInt32LE(NO_DATA, data[INLINED_DATA]);
  }
}

/** What the collector and `recover` read stays, and so do the names of functions. Another release's image stays whole. */
export function stripTraces(image) {
  if (!image.includes(RELEASE)) return;
  const start = image.indexOf(HEADER_START);
  const header = image.subarray(start);
  const area = (from, to) => header.subarray(header.readUInt32LE(from), to && header.readUInt32LE(to));
  const list = area(HEADER.functions);
  const functions = Array.from({ length: header.readUInt32LE(HEADER.count) }, (_, i) =>
    slotsOf(list.subarray(list.readUInt32LE(8 * i + 4))),
  );
  for (const { record, tables } of functions) {
    const slots = [
      FUNCTION.files,
      FUNCTION.lines,
      FUNCTION.firstLine,
      ...tables.slice(INLINED_TABLE, INLINED_TABLE + 1),
    ];
    for (const slot of slots) record.writeUInt32LE(0, slot);
  }
  const tables = functions.flatMap(({ record, tables }) => [FUNCTION.stack, ...tables].map((slot) => [record, slot]));
  compact(area(HEADER.tables, HEADER.functions), endOfTable, tables);
  const names = functions.map(({ record }) => [record, FUNCTION.name]);
  compact(area(HEADER.names, HEADER.units), (bytes, start) => bytes.indexOf(0, start) + 1, names);
  area(HEADER.units, HEADER.tables).fill(0);

  const moduleData = image.indexOf(
    Buffer.from(BigUint64Array.from([start, start + header.readUInt32LE(HEADER.names)], BigInt).buffer),
  );
  clearInlinedCalls(image.subarray(image.readUInt32LE(moduleData + FUNCTION_DATA)), functions);
}
