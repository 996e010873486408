// A type's fields, drawn byte by byte.
import { html, nothing } from "lit";
import type { Field } from "../../../jsbridge/src";
import { LISTED } from "../notices";
import { counted, grouped, visible } from "../text";

const ROW_BITS = 16 * 8;
const HUES = 6;

/** The part of a field that lies in one row, in bits from the row's start. */
interface Piece {
  field: Field;
  hue: number;
  from: number;
  to: number;
}

/** Rows from `first` to `last` that look alike. Fields that overlap get rows of their own, with the same number. */
interface Row {
  first: number;
  last: number;
  pieces: Piece[];
}

export const isGap = ({ role }: Field) => role === "hole" || role === "padding";

export function extentOf({ size, bits }: Field): string {
  return bits ? counted(bits, "bit") : counted(size, "byte");
}

/** Only the first element of an array is described, so an array stays whole. */
function leavesOf(fields: Field[]): Field[] {
  return fields.flatMap((field) => (field.inline && !field.declarator?.includes("[") ? leavesOf(field.inline) : field));
}

function rowsOf(fields: Field[]): Row[] {
  const rows: Row[] = [];
  let members = 0;
  for (const field of leavesOf(fields).slice(0, LISTED)) {
    const start = 8 * field.offset + (field.bit ?? 0);
    const end = start + (field.bits ?? 8 * field.size);
    const hue = isGap(field) ? -1 : members++ % HUES;
    for (let at = start; at < end; ) {
      const first = Math.floor(at / ROW_BITS);
      const from = at - first * ROW_BITS;
      const last = from === 0 ? Math.max(first, Math.floor(end / ROW_BITS) - 1) : first;
      const to = Math.min(end - last * ROW_BITS, ROW_BITS);
      const previous = rows.at(-1);
      const fits = previous?.first === first && (previous.pieces.at(-1)?.to ?? 0) <= from;
      if (!fits) rows.push({ first, last, pieces: [] });
      rows.at(-1)?.pieces.push({ field, hue, from, to });
      at = last * ROW_BITS + to;
    }
  }
  return rows;
}

function drawPiece({ field, hue, from, to }: Piece) {
  const name = visible(isGap(field) ? field.role : (field.name ?? field.type));
  const style = `left:${(100 * from) / ROW_BITS}%;width:${(100 * (to - from)) / ROW_BITS}%`;
  return html`<span class=${hue < 0 ? "gap" : ""} data-hue=${hue} title="${name}: ${extentOf(field)} at ${field.offset}"
    .style=${style}>${name}</span>`;
}

export function renderByteMap(fields: Field[], cacheLine: number) {
  const rows = rowsOf(fields);
  const lineOf = (row: number) => Math.floor((row * ROW_BITS) / 8 / cacheLine);
  const drawRow = ({ first, last, pieces }: Row, index: number) => {
    const startsLine = lineOf(first) > lineOf(rows[index - 1]?.last ?? 0);
    return html`
      ${startsLine ? html`<div class="boundary">cache line ${grouped(lineOf(first))}</div>` : nothing}
      <span class="offset">${(first * ROW_BITS) / 8}${last > first ? `…${((last + 1) * ROW_BITS) / 8 - 1}` : nothing}</span>
      <div class="bytes ${last > first ? "tall" : ""}">${pieces.map(drawPiece)}</div>
    `;
  };
  return html`<div class="bytemap" role="img" aria-label="The fields, byte by byte, as the table lists them">
    <span></span><div class="ruler">${Array.from({ length: ROW_BITS / 8 }, (_, byte) => html`<span>${byte}</span>`)}</div>
    ${rows.map(drawRow)}
  </div>`;
}
