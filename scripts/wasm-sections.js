// A WebAssembly module as a list of sections, for the build's two small edits of it.

const HEADER_SIZE = 8;

/** Returns an unsigned LEB128 number, and the bytes after it. */
export function takeNumber(bytes) {
  const size = bytes.findIndex((byte) => byte < 0x80) + 1;
  return [bytes.subarray(0, size).reduceRight((value, byte) => value * 128 + (byte & 0x7f), 0), bytes.subarray(size)];
}

export const number = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...number(value >>> 7)]);

/** Returns a copy of a module with the sections that `edit` returns, each an `id` and its `contents`. */
export function editSections(module, edit) {
  const sections = [];
  for (let rest = module.subarray(HEADER_SIZE); rest.length > 0; ) {
    const [size, contents] = takeNumber(rest.subarray(1));
    sections.push({ id: rest[0], contents: contents.subarray(0, size) });
    rest = contents.subarray(size);
  }
  return Buffer.concat([
    module.subarray(0, HEADER_SIZE),
    ...edit(sections).flatMap(({ id, contents }) => [Buffer.from([id, ...number(contents.length)]), contents]),
  ]);
}
