import "regular-table";
import { html, type PropertyValues } from "lit";
import { customElement, property, query } from "lit/decorators.js";
import type { RegularTableElement } from "regular-table";
import { PageElement } from "./element";
import type { Rows } from "./rows";
import { keepingSuffix, visible } from "./text";

// In pixels, as in grid.css. Monospaced fonts are at most 0.61 of their size wide.
const ROW_HEIGHT = 24;
const CELL_PADDING = 16;
const CHARACTER_WIDTH = 12 * 0.61;
const NARROWEST_SHARE = 130;
const WIDE_TABLE = 1000;

export interface Column<Row> {
  title: string;
  text(row: Row): string | undefined;
  /** In characters. Columns without one share what is left. */
  width?: number;
  look?: "number" | "quiet";
  /** Left out of a narrow table. */
  optional?: boolean;
}

export interface Choice<Row> {
  row: Row;
  /** Its place in `rows`. */
  index: number;
  rows: Rows<Row>;
}

/** Returns widths in pixels that together fill the room. */
function widthsOf(columns: { width?: number }[], room: number): number[] {
  const fixed = columns.map(({ width }) => width && Math.ceil(width * CHARACTER_WIDTH) + CELL_PADDING);
  const spare = fixed.reduce((left: number, width = 0) => left - width, room);
  const share = Math.max(spare / fixed.filter((width) => !width).length, NARROWEST_SHARE);
  const wanted = fixed.map((width) => width ?? share);
  const squeeze = Math.min(room / wanted.reduce((sum, width) => sum + width), 1);
  return wanted.map((width) => Math.floor(width * squeeze));
}

let grids = 0;

/**
 * A table of millions of rows, with one chosen. It adds to regular-table what that lacks: roles, keys,
 * and scrolling by rows where the scroll bar is scaled. Emits `choose` with a `Choice`, then `activate`
 * if it was clicked or entered; and `fail` with an error.
 */
@customElement("ew-grid")
export class Grid<Row> extends PageElement {
  @property() label = "";
  @property({ attribute: false }) columns: Column<Row>[] = [];
  @property({ attribute: false }) rows!: Rows<Row>;
  /** The row to choose when `rows` is set. */
  @property({ attribute: false }) initial: number | undefined;

  @query("regular-table") private table!: RegularTableElement;

  #chosen: number | undefined;
  #firstShown = 0;
  #columnsShown: Column<Row>[] = [];
  #chosenId = `chosen-row-${++grids}`;
  #resizing = new ResizeObserver(() => this.#draw());

  override disconnectedCallback() {
    super.disconnectedCallback();
    this.#resizing.disconnect();
  }

  protected override render() {
    return html`<regular-table
      role="grid"
      aria-label=${this.label}
      aria-readonly="true"
      aria-rowcount=${this.rows.total + 1}
      @click=${this.#onClick}
      @keydown=${this.#onKey}
      @wheel=${{ handleEvent: (event: WheelEvent) => this.#onWheel(event), passive: false }}
    ></regular-table>`;
  }

  protected override firstUpdated() {
    this.table.addStyleListener(() => this.#decorate());
    this.#resizing.observe(this);
  }

  protected override async updated(changed: PropertyValues) {
    if (!changed.has("rows")) return;
    this.#chosen = undefined;
    // The "vertical" mode would suit us better, but regular-table 0.9 loops without end in it.
    this.table.setDataListener((...corners) => this.#cells(...corners), { column_classes: true });
    this.table.scrollTop = 0;
    await this.#draw();
    if (this.initial !== undefined) this.#choose(this.initial);
  }

  async #draw() {
    if (this.clientHeight === 0) return;
    const room = this.table.clientWidth;
    this.#columnsShown = this.columns.filter((column) => room >= WIDE_TABLE || !column.optional);
    this.table.resetAutoSize();
    this.table.restoreColumnSizes({ ...widthsOf(this.#columnsShown, room) });
    await this.table.draw();
    if (this.#chosen !== undefined) this.#reveal(this.#chosen);
  }

  /** Never rejects, since regular-table would not draw again. */
  async #slice(start: number, end: number): Promise<Row[]> {
    return this.rows.slice(start, end).catch((error) => {
      this.emit("fail", error);
      return [];
    });
  }

  async #cells(left: number, top: number, right: number, bottom: number) {
    const columns = this.#columnsShown.slice(left, right);
    const rows = await this.#slice(top, bottom);
    if (bottom > top) this.#firstShown = top;
    const widths = this.table.saveColumnSizes();
    const room = (x: number) => Math.floor(((widths[left + x] ?? 0) - CELL_PADDING) / CHARACTER_WIDTH);
    const texts = columns.map((column) => rows.map((row) => visible(column.text(row))));
    return {
      num_rows: this.rows.total,
      num_columns: this.#columnsShown.length,
      num_column_headers: 1,
      row_height: ROW_HEIGHT,
      column_headers: columns.map((column) => [column.title]),
      data: texts.map((column, x) => column.map((text) => keepingSuffix(text, room(x)))),
      metadata: texts,
    };
  }

  #decorate() {
    const table = this.table.querySelector("table");
    if (!table?.tHead) return;
    table.role = "presentation";
    this.table.removeAttribute("aria-activedescendant");
    for (const line of table.rows) {
      const isHeader = line.parentElement === table.tHead;
      line.role = "row";
      line.ariaRowIndex = `${isHeader ? 1 : this.#indexOf(line) + 2}`;
      if (!isHeader) this.#mark(line);
      for (const cell of line.cells) {
        const meta = this.table.getMeta(cell);
        const column = this.#columnsShown[meta?.size_key ?? 0];
        cell.role = isHeader ? "columnheader" : "gridcell";
        cell.dataset.look = column?.look ?? "";
        if (!isHeader) cell.title = `${meta?.user ?? ""}`;
      }
    }
  }

  #mark(line: HTMLTableRowElement) {
    const chosen = this.#indexOf(line) === this.#chosen;
    line.ariaSelected = `${chosen}`;
    line.id = chosen ? this.#chosenId : "";
    if (chosen) this.table.setAttribute("aria-activedescendant", line.id);
  }

  #indexOf(line: HTMLTableRowElement): number {
    return this.#firstShown + line.sectionRowIndex;
  }

  get #rowsInView(): number {
    return this.table.clientHeight / ROW_HEIGHT - 1;
  }

  /** Less than a row's height once the table is taller than a browser lets an element be. */
  get #pixelsPerRow(): number {
    const travel = this.table.scrollHeight - this.table.clientHeight;
    return travel > 0 ? travel / (this.rows.total - this.#rowsInView) : ROW_HEIGHT;
  }

  #reveal(index: number) {
    const earliest = Math.ceil((index + 1 - this.#rowsInView) * this.#pixelsPerRow);
    const latest = Math.floor(index * this.#pixelsPerRow);
    this.table.scrollTop = Math.max(earliest, Math.min(this.table.scrollTop, latest));
  }

  async #choose(wanted: number, activate = false) {
    const { rows } = this;
    if (rows.total === 0) return;
    const index = Math.max(0, Math.min(wanted, rows.total - 1));
    this.#chosen = index;
    this.#reveal(index);
    this.#decorate();
    const [row] = await this.#slice(index, index + 1);
    if (!row || rows !== this.rows || index !== this.#chosen) return;
    this.emit("choose", { row, index, rows });
    if (activate) this.emit("activate", { row, index, rows });
  }

  #onClick(event: MouseEvent) {
    const line = (event.target as Element).closest<HTMLTableRowElement>("tbody tr");
    if (line) this.#choose(this.#indexOf(line), true);
  }

  #onKey(event: KeyboardEvent) {
    const page = Math.floor(this.#rowsInView);
    const steps: Record<string, number> = {
      Enter: 0,
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.#choose((this.#chosen ?? this.#firstShown - 1) + step, step === 0);
  }

  /** On a scaled scroll bar, one notch of the wheel would pass more rows than the screen shows. */
  #onWheel(event: WheelEvent) {
    const scale = this.#pixelsPerRow / ROW_HEIGHT;
    if (scale > 0.9 || event.ctrlKey) return;
    event.preventDefault();
    this.table.scrollTop += Math.sign(event.deltaY) * Math.max(Math.abs(event.deltaY) * scale, 1);
  }
}
