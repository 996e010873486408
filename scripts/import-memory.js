// Go's linker lets a module define a memory without a maximum. A host that is to cap the memory, and to use
// the same one again after a trap, must supply it instead. No index changes: it is memory 0 either way.

const HEADER_SIZE = 8;
const IMPORT_SECTION = 2;
const MEMORY_SECTION = 5;
const MEMORY_KIND = 2;

/** Returns an unsigned LEB128 number, and the bytes after it. */
function takeNumber(bytes) {
  const size = bytes.findIndex((byte) => byte < 0x80) + 1;
  return [bytes.subarray(0, size).reduceRight((value, byte) => value * 128 + (byte & 0x7f), 0), bytes.subarray(size)];
}

const number = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...number(value >>> 7)]);

/** Returns a copy of a module with the sections that `edit` returns, each an `id` and its `contents`. */
function editSections(module, edit) {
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

const name = (text) => [...number(text.length), ...Buffer.from(text)];

/** Returns the module with its memory imported as `elfwright.memory`. */
export function importMemory(module) {
  return editSections(module, (sections) => {
    const [imports, memory] = [IMPORT_SECTION, MEMORY_SECTION].map((wanted) =>
      sections.find(({ id }) => id === wanted),
    );
    const [count, entries] = takeNumber(imports.contents);
    const [, limits] = takeNumber(memory.contents);
    const entry = [...name("elfwright"), ...name("memory"), MEMORY_KIND, ...limits];
    imports.contents = Buffer.from([...number(count + 1), ...entries, ...entry]);
    return sections.filter((section) => section !== memory);
  });
}
