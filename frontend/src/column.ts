import type { Target } from "./place";

// In pixels, as in grid.css. Monospaced fonts are at most 0.61 of their size wide.
const CELL_PADDING = 16;
const CHARACTER_WIDTH = 12 * 0.61;
const NARROWEST_SHARE = 130;
const READABLE_SHARE = 240;

export interface Column<Row> {
  title: string;
  text(row: Row): string | null | undefined;
  /** In characters, or as many as the longest text seen so far has. Columns without one share what is left. */
  width?: number | "fit";
  /** A "name" that does not fit is shortened by `shortName`. */
  look?: "number" | "quiet" | "name";
  link?(row: Row): Target | undefined;
  /** A class that colours the text, such as "error". */
  tone?(row: Row): string | undefined;
  /** The characters to point out. */
  mark?(row: Row): [start: number, end: number] | undefined;
  /** Left out of a narrow table. */
  optional?: boolean;
}

const element = (tag: string, properties: Partial<HTMLElement>) =>
  Object.assign(document.createElement(tag), properties);

export function contentOf<Row>(column: Column<Row>, row: Row, text: string): string | HTMLElement {
  if (text && column.link?.(row)) return element("span", { className: "link", role: "link", textContent: text });
  if (column.tone) return element("span", { className: `toned ${column.tone(row)}`, textContent: text });
  const [start, end] = column.mark?.(row) ?? [];
  if (start === undefined) return text;
  const span = element("span", {});
  span.append(text.slice(0, start), element("mark", { textContent: text.slice(start, end) }), text.slice(end));
  return span;
}

export function charactersIn(pixels: number): number {
  return Math.floor((pixels - CELL_PADDING) / CHARACTER_WIDTH);
}

const inPixels = (characters: number | undefined) =>
  characters && Math.ceil(characters * CHARACTER_WIDTH) + CELL_PADDING;

/** The room, in pixels, in which every column can be read. */
export function readableWidth(columns: (number | undefined)[]): number {
  return columns.reduce((sum: number, width) => sum + (inPixels(width) ?? READABLE_SHARE), 0);
}

/** Turns widths in characters into widths in pixels that together fill the room. */
export function widthsOf(columns: (number | undefined)[], room: number): number[] {
  const fixed = columns.map(inPixels);
  const spare = fixed.reduce((left: number, width = 0) => left - width, room);
  const share = Math.max(spare / fixed.filter((width) => !width).length, NARROWEST_SHARE);
  const wanted = fixed.map((width) => width ?? share);
  const squeeze = Math.min(room / wanted.reduce((sum, width) => sum + width), 1);
  return wanted.map((width) => Math.floor(width * squeeze));
}
