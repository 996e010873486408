import "regular-table";
import { html, type PropertyValues } from "lit";
import { customElement, property, query } from "lit/decorators.js";
import type { RegularTableElement } from "regular-table";
import { type Column, charactersIn, contentOf, readableWidth, widthsOf } from "./column";
import { PageElement } from "./element";
import type { Rows } from "./rows";
import { keepingSuffix, shortName, visible } from "./text";

// In pixels.
const ROW_HEIGHT = 24;
const WIDE_TABLE = 880;
/** In a narrower window a table scrolls sideways, since squeezed columns would show nothing. */
const NARROW_WINDOW = 600;
/** In characters. */
const WIDEST_FIT = 30;

export interface Choice<Row> {
  row: Row;
  /** Its place in `rows`. */
  index: number;
  rows: Rows<Row>;
  /** Absent where the grid chose the row because it was told to. */
  cause?: "key" | "click";
}

let grids = 0;

/**
 * A table of millions of rows, with one chosen. It adds to regular-table what that lacks: roles, keys,
 * and scrolling by rows where the scroll bar is scaled. Emits `choose` with a `Choice`, then `activate`
 * if it was clicked or entered; `go` for a link; and `fail` with an error.
 */
@customElement("ew-grid")
export class Grid<Row> extends PageElement {
  @property() label = "";
  @property({ attribute: false }) columns: Column<Row>[] = [];
  @property({ attribute: false }) rows!: Rows<Row>;
  /** The row to choose, whenever it or `rows` is set; -1 chooses none. */
  @property({ attribute: false }) chosen: number | undefined;
  /** Whether new rows take the place of the old ones, as when a tree opens, or start at the top. */
  @property({ attribute: false }) keepsScroll = false;

  @query("regular-table") private table!: RegularTableElement;

  #marked: number | undefined;
  /** The link that Enter follows, counted among those of the chosen row. */
  #link = 0;
  #fits = new Map<string, number>();
  #firstShown = 0;
  #columnsShown: Column<Row>[] = [];
  #markedId = `chosen-row-${++grids}`;
  #resizing = new ResizeObserver(async () => {
    await this.#draw();
    if (this.#marked !== undefined) this.#reveal(this.#marked);
  });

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
    if (changed.has("rows")) {
      this.#marked = undefined;
      this.#fit(this.rows.firstPage.rows);
      // The "vertical" mode would suit us better, but regular-table 0.9 loops without end in it.
      this.table.setDataListener((...corners) => this.#cells(...corners), { column_classes: true });
      if (!this.keepsScroll) this.table.scrollTop = 0;
    }
    if (changed.has("rows") || changed.has("columns")) await this.#draw();
    const isTold = changed.has("rows") || changed.has("chosen");
    if (!isTold || this.chosen === undefined || this.chosen === this.#marked) return;
    if (this.chosen >= 0) return this.#choose(this.chosen);
    this.#marked = undefined;
    this.#decorate();
  }

  /** Widens the columns that fit their text, and says whether any needed it. */
  #fit(rows: Row[]): boolean {
    let grew = false;
    for (const { title, text } of this.columns.filter(({ width }) => width === "fit")) {
      const longest = Math.min(Math.max(title.length, ...rows.map((row) => text(row)?.length ?? 0)), WIDEST_FIT);
      if (longest < (this.#fits.get(title) ?? 0)) continue;
      this.#fits.set(title, longest + 1);
      grew = true;
    }
    return grew;
  }

  async #draw() {
    if (this.clientHeight === 0) return;
    this.#columnsShown = this.columns.filter((column) => this.clientWidth >= WIDE_TABLE || !column.optional);
    // Without its row height the table would collapse for a moment, and lose its scroll position.
    this.table.resetAutoSize({ auto: true, override: true, indices: true, row_height: false });
    const widths = this.#columnsShown.map(({ title, width }) => (width === "fit" ? this.#fits.get(title) : width));
    this.table.style.minWidth = innerWidth < NARROW_WINDOW ? `${readableWidth(widths)}px` : "";
    this.table.restoreColumnSizes({ ...widthsOf(widths, this.table.clientWidth) });
    await this.table.draw();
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
    if (this.#fit(rows)) setTimeout(() => this.#draw());
    const widths = this.table.saveColumnSizes();
    const texts = columns.map((column) => rows.map((row) => visible(column.text(row) ?? "")));
    return {
      num_rows: this.rows.total,
      num_columns: this.#columnsShown.length,
      num_column_headers: 1,
      row_height: ROW_HEIGHT,
      column_headers: columns.map((column) => [column.title]),
      // regular-table shows elements too, though its types do not say so.
      data: columns.map((column, x) => {
        const room = charactersIn(widths[left + x] ?? 0);
        const shorten = column.look === "name" ? shortName : keepingSuffix;
        return rows.map((row, y) => contentOf(column, row, shorten(texts[x]?.[y] ?? "", room)));
      }) as string[][],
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
    const chosen = this.#indexOf(line) === this.#marked;
    line.ariaSelected = `${chosen}`;
    line.id = chosen ? this.#markedId : "";
    if (chosen) this.table.setAttribute("aria-activedescendant", line.id);
    const links = [...line.querySelectorAll(".link")];
    const current = chosen && links[Math.min(this.#link, links.length - 1)];
    for (const link of links) link.classList.toggle("current", link === current);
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

  /** A row that was far off gets some of its neighbours above it. */
  #jumpTo(index: number) {
    const above = index - this.table.scrollTop / this.#pixelsPerRow;
    if (above < 0 || above > this.#rowsInView - 1) {
      this.table.scrollTop = Math.floor(index - this.#rowsInView / 3) * this.#pixelsPerRow;
    }
  }

  async #choose(wanted: number, cause?: Choice<Row>["cause"], activate = false) {
    const { rows } = this;
    if (rows.total === 0) return;
    const index = Math.max(0, Math.min(wanted, rows.total - 1));
    this.#marked = index;
    if (!cause) this.#jumpTo(index);
    this.#reveal(index);
    this.#decorate();
    const [row] = await this.#slice(index, index + 1);
    if (!row || rows !== this.rows || index !== this.#marked) return;
    this.emit("choose", { row, index, rows, cause });
    if (activate) this.emit("activate", { row, index, rows, cause });
  }

  async #follow(link: Element) {
    const meta = this.table.getMeta(link.closest("td") ?? undefined);
    const index = this.#indexOf(link.closest("tr") as HTMLTableRowElement);
    const [row] = await this.#slice(index, index + 1);
    await this.#choose(index, "key"); // so that Back returns to this row
    if (row) this.emit("go", this.#columnsShown[meta?.size_key ?? 0]?.link?.(row));
  }

  #onClick(event: MouseEvent) {
    const line = (event.target as Element).closest<HTMLTableRowElement>("tbody tr");
    const link = (event.target as Element).closest(".link");
    if (link) this.#follow(link);
    else if (line) this.#choose(this.#indexOf(line), "click", true);
  }

  #onLinkKey(key: string): boolean {
    const links = [...this.table.querySelectorAll('[aria-selected="true"] .link')];
    const at = Math.min(this.#link, links.length - 1);
    const step = { ArrowLeft: -1, ArrowRight: 1, Enter: 0 }[key];
    if (step === undefined || !links[at]) return false;
    if (step === 0) this.#follow(links[at]);
    this.#link = Math.max(0, Math.min(at + step, links.length - 1));
    this.#decorate();
    return true;
  }

  #onKey(event: KeyboardEvent) {
    if (event.altKey) return;
    if (this.#onLinkKey(event.key)) return event.preventDefault();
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
    this.#choose((this.#marked ?? this.#firstShown - 1) + step, "key", step === 0);
  }

  /** On a scaled scroll bar, one notch of the wheel would pass more rows than the screen shows. */
  #onWheel(event: WheelEvent) {
    const scale = this.#pixelsPerRow / ROW_HEIGHT;
    if (scale > 0.9 || event.ctrlKey) return;
    event.preventDefault();
    this.table.scrollTop += Math.sign(event.deltaY) * Math.max(Math.abs(event.deltaY) * scale, 1);
  }
}
