// Go's linker lets a module define a memory without a maximum. A host that is to cap the memory, and to use
// the same one again after a trap, must supply it instead. No index changes: it is memory 0 either way.
import { editSections, number, takeNumber } from "./wasm-sections.js";

const IMPORT_SECTION = 2;
const MEMORY_SECTION = 5;
const MEMORY_KIND = 2;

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
