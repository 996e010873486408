import "../grid";
import { Task } from "@lit/task";
import { html } from "lit";
import { customElement } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import type { DynamicEntry, Info, Note, Section, Segment } from "../../../jsbridge/src";
import type { Column } from "../column";
import { modeSwitch, type Options } from "../controls";
import { ViewElement } from "../element";
import { problemsNotice, renderTask } from "../notices";
import { placeAt, rowNumber, type Target } from "../place";
import { Rows } from "../rows";
import { byteSize } from "../text";

const MODES: Options = [
  ["", "Sections"],
  ["segments", "Segments"],
  ["dynamic", "Dynamic table"],
  ["notes", "Notes"],
];

/** The tags of the dynamic table whose value is an address. */
const HOLDS_ADDRESS = /_(INIT|FINI|\w+_ARRAY|HASH|STRTAB|SYMTAB|PLTGOT|JMPREL|C?REL[AR]?|VERSYM|VERNEED|VERDEF)$/;

const inFile = (offset: string): Target => ({ view: "bytes", offset });
const inMemory = (at: string) => (Number(at) ? placeAt(at) : undefined);

/** The name by which the core tells a section from any namesake. */
export const labelOf = ({ name, label }: Section) => label ?? name;

/** Addresses do not tell sections apart: `.tbss` shares its own with the next. */
const startOf = (section: Section): Target | undefined =>
  Number(section.address) ? placeAt(`${labelOf(section)}+0x0`) : undefined;

const storedBytesOf = ({ type, offset }: Section) => (/(NULL|NOBITS)$/.test(type) ? undefined : inFile(offset));

export function contentsOf(section: Section): Target | undefined {
  const { type } = section;
  if (/^(SHT_)?(ANDROID_)?C?REL[AR]?$/.test(type)) return { view: "relocations", table: labelOf(section) };
  if (/(SYMTAB|DYNSYM)$/.test(type)) return { view: "symbols", table: labelOf(section) };
  return type.endsWith("NULL") ? undefined : { view: "bytes", section: labelOf(section) };
}

const SECTIONS: Column<Section>[] = [
  { title: "#", text: (s) => `${s.index}`, width: "fit", look: "number" },
  { title: "Section", text: (s) => s.name, link: contentsOf },
  { title: "Type", text: (s) => s.type, width: "fit", look: "quiet" },
  { title: "Flags", text: (s) => s.flags, width: "fit", look: "quiet" },
  { title: "Address", text: (s) => s.address, width: "fit", look: "number", link: startOf },
  { title: "Offset", text: (s) => s.offset, width: "fit", look: "number", link: storedBytesOf },
  { title: "Size", text: (s) => s.size, width: "fit", look: "number" },
  {
    title: "Uncompressed",
    text: (s) => byteSize(Number(s.expanded ?? s.size)),
    width: "fit",
    look: "number",
    optional: true,
  },
  { title: "Entry", text: (s) => `${s.entrySize}`, width: "fit", look: "number", optional: true },
  { title: "Link", text: (s) => `${s.link}`, width: "fit", look: "number" },
  { title: "Info", text: (s) => `${s.info}`, width: "fit", look: "number" },
  { title: "Align", text: (s) => `${s.align}`, width: "fit", look: "number" },
];

const SEGMENTS: Column<Segment>[] = [
  { title: "#", text: (s) => `${s.index}`, width: "fit", look: "number" },
  { title: "Type", text: (s) => s.type, width: "fit" },
  { title: "Flags", text: (s) => s.flags, width: "fit", look: "quiet" },
  { title: "Address", text: (s) => s.address, width: "fit", look: "number", link: (s) => inMemory(s.address) },
  { title: "Offset", text: (s) => s.offset, width: "fit", look: "number", link: (s) => inFile(s.offset) },
  { title: "In file", text: (s) => s.fileSize, width: "fit", look: "number" },
  { title: "In memory", text: (s) => s.memorySize, width: "fit", look: "number" },
  { title: "Align", text: (s) => s.align, width: "fit", look: "number" },
  { title: "Sections", text: (s) => s.sections?.join(" "), look: "quiet" },
];

const DYNAMIC: Column<DynamicEntry>[] = [
  { title: "Tag", text: (e) => e.tag, width: "fit" },
  {
    title: "Value",
    text: (e) => e.value,
    width: "fit",
    look: "number",
    link: (e) => (HOLDS_ADDRESS.test(e.tag) ? inMemory(e.value) : undefined),
  },
  { title: "Meaning", text: (e) => e.text },
];

const NOTES: Column<Note>[] = [
  { title: "Section", text: (n) => n.section, width: "fit", link: (n) => placeAt(n.section) },
  { title: "Owner", text: (n) => n.owner, width: "fit", look: "quiet" },
  { title: "Type", text: (n) => n.type, width: "fit", look: "quiet" },
  { title: "Size", text: (n) => `${n.size}`, width: "fit", look: "number" },
  { title: "Contents", text: (n) => n.text },
];

function tablesOf(info: Info) {
  const table = <Row>(label: string, columns: Column<Row>[], rows: Row[] | null) => ({
    label,
    columns: columns as Column<unknown>[],
    rows: Rows.of<unknown>(rows ?? []),
  });
  return new Map([
    ["", table("sections", SECTIONS, info.sections)],
    ["segments", table("segments", SEGMENTS, info.segments)],
    ["dynamic", table("dynamic entries", DYNAMIC, info.dynamic)],
    ["notes", table("notes", NOTES, info.notes)],
  ]);
}

/** The tables that `elfwright info` prints. */
@customElement("ew-sections")
export class Sections extends ViewElement<"sections"> {
  #info = new Task(this, {
    args: () => [],
    task: async () => {
      const info = await this.subject.info();
      return { tables: tablesOf(info), problems: info.problems };
    },
  });

  protected override render() {
    const { mode, row } = this.place;
    return html`
      <div class="toolbar">${modeSwitch("Table", MODES, mode, (mode) => this.step({ mode, row: undefined }))}</div>
      ${renderTask(this.#info, ({ tables, problems }) => {
        const table = tables.get(mode ?? "");
        const grid = table?.rows.total
          ? html`<ew-grid label="List of ${table.label}" .columns=${table.columns} .rows=${table.rows}
            .chosen=${rowNumber(row) ?? -1} @choose=${this.keepRow}></ew-grid>`
          : html`<p class="placeholder">The file has no ${table?.label ?? "such table"}.</p>`;
        return html`${problemsNotice(problems)}${keyed(mode, grid)}`;
      })}
    `;
  }
}
