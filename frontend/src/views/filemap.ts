// The picture of a file: what its bytes are for, and which sections each segment loads.
import { html, nothing } from "lit";
import type { Info, Section } from "../../../jsbridge/src";
import type { Target } from "../place";
import { byteSize, visible } from "../text";
import { contentsOf, labelOf } from "./sections";

/** A section is of the first kind that fits. */
const KINDS: [name: string, fits: (section: Section) => boolean][] = [
  ["code", ({ flags }) => flags.includes("X")],
  ["relocations", ({ type }) => /REL[AR]?$/.test(type)],
  ["symbols", ({ type }) => /SYM|STRTAB|HASH|VER/i.test(type)],
  ["debug information", ({ name }) => /^\.z?debug_|^\.BTF/.test(name)],
  ["writable data", ({ flags }) => flags.includes("W")],
  ["read-only data", ({ flags }) => flags.includes("A")],
  ["other", () => true],
];

/** An object can have sixty thousand. */
const DRAWN_SECTIONS = 40;
/** A narrower part of a bar has no room for a name. */
const NAMED_SHARE = 0.06;

interface Part {
  name: string;
  size: number;
  kind: number;
  target?: Target;
}

const sum = (parts: Part[]) => parts.reduce((total, { size }) => total + size, 0);

function partOf(section: Section): Part {
  const kind = KINDS.findIndex(([, fits]) => fits(section));
  return { name: labelOf(section), size: Number(section.size), kind, target: contentsOf(section) };
}

function largestOf(parts: Part[]): Part[] {
  const drawn = new Set(parts.toSorted((a, b) => b.size - a.size).slice(0, DRAWN_SECTIONS));
  const rest = parts.filter((part) => !drawn.has(part));
  const others = { name: `${rest.length} more`, size: sum(rest), kind: KINDS.length - 1 };
  return [...parts.filter((part) => drawn.has(part)), others];
}

function bar(label: string, parts: Part[], go: (target: Target) => void) {
  const total = sum(parts);
  const draw = ({ name, size, kind, target }: Part) =>
    html`<span
      data-hue=${kind}
      class=${target ? "leads" : ""}
      title="${visible(name)}: ${byteSize(size)}"
      .style=${`flex-grow:${(100 * size) / total}`}
      @click=${() => target && go(target)}
      >${size / total >= NAMED_SHARE ? visible(name) : nothing}</span
    >`;
  const shown = parts.filter(({ size }) => size > 0);
  return html`<div class="bar" role="img"
    aria-label="${label}: ${visible(shown.map(({ name }) => name).join(", "))}">${shown.map(draw)}</div>`;
}

/** Each loaded segment with its sections, and then the sections of none. */
function groupsOf({ segments, sections }: Info) {
  const left = new Map(sections?.map((section) => [labelOf(section), section]));
  const groups = (segments ?? [])
    .filter(({ type }) => type.endsWith("LOAD"))
    .map(({ flags, address, memorySize, sections: names }) => {
      const held = names?.flatMap((name) => left.get(name) ?? []) ?? [];
      for (const section of held) left.delete(labelOf(section));
      return { title: `${flags} segment at ${address}`, size: Number(memorySize), parts: held.map(partOf) };
    });
  const rest = [...left.values()].map(partOf);
  return [...groups, { title: groups.length > 0 ? "Not loaded" : "Sections", size: sum(rest), parts: rest }].filter(
    ({ size }) => size > 0,
  );
}

export function renderFileMap(info: Info, go: (target: Target) => void) {
  const stored = (info.sections ?? []).filter(({ type }) => !type.endsWith("NOBITS")).map(partOf);
  const kinds = KINDS.map(([name], kind) => ({ name, kind, size: sum(stored.filter((part) => part.kind === kind)) }));
  return html`
    <h2>What the bytes are for</h2>
    ${bar("The file", kinds, go)}
    <ul class="key">
      ${kinds.map(({ name, kind, size }) =>
        size > 0
          ? html`<li><span class="swatch" data-hue=${kind}></span>${name}
        <span class="quiet">${byteSize(size)}</span></li>`
          : nothing,
      )}
    </ul>
    <h2>Segments and sections</h2>
    ${groupsOf(info)
      .slice(0, DRAWN_SECTIONS)
      .map(
        ({ title, size, parts }) =>
          html`<div><p class="quiet">${title} · ${byteSize(size)}</p>${bar(title, largestOf(parts), go)}</div>`,
      )}
  `;
}
