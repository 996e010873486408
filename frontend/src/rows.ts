/** A screenful or so: few enough to arrive within a frame or two. */
const PAGE_ROWS = 128;
const KEPT_PAGES = 16;

export interface Page<Row> {
  total: number;
  rows: Row[];
  problems?: string[];
}

type Fetch<Row> = (offset: number, limit: number) => Promise<Page<Row>>;

/** A list of any length that lives in the core, seen through its last few pages. */
export class Rows<Row> {
  #pages = new Map<number, Promise<Page<Row>>>();

  private constructor(
    readonly total: number,
    readonly firstPage: Page<Row>,
    private readonly fetch: Fetch<Row>,
  ) {}

  static async load<Row>(fetch: Fetch<Row>): Promise<Rows<Row>> {
    const first = await fetch(0, PAGE_ROWS);
    const rows = new Rows(first.total, first, fetch);
    rows.#pages.set(0, Promise.resolve(first));
    return rows;
  }

  /** Rows that have already arrived whole. */
  static of<Row>(all: Row[]): Rows<Row> {
    const total = all.length;
    const page = (offset: number, limit: number) => ({ total, rows: all.slice(offset, offset + limit) });
    return new Rows(total, page(0, PAGE_ROWS), async (offset, limit) => page(offset, limit));
  }

  async slice(start: number, end: number): Promise<Row[]> {
    const first = Math.floor(start / PAGE_ROWS);
    const pages = [];
    for (let page = first; page * PAGE_ROWS < Math.min(end, this.total); page++) pages.push(this.#page(page));
    const rows = (await Promise.all(pages)).flatMap((page) => page.rows);
    return rows.slice(start - first * PAGE_ROWS, end - first * PAGE_ROWS);
  }

  #page(index: number): Promise<Page<Row>> {
    const page = this.#pages.get(index) ?? this.fetch(index * PAGE_ROWS, PAGE_ROWS);
    this.#pages.delete(index);
    this.#pages.set(index, page);
    page.catch(() => this.#pages.delete(index));
    for (const oldest of [...this.#pages.keys()].slice(0, -KEPT_PAGES)) this.#pages.delete(oldest);
    return page;
  }
}
