import "./grid";
import { Task, TaskStatus } from "@lit/task";
import { html, type LitElement, nothing } from "lit";
import type { Column } from "./column";
import { failureNotice, problemsNotice } from "./notices";
import { type Page, Rows } from "./rows";
import { counted } from "./text";

interface Paging {
  offset: number;
  limit: number;
}

interface Definition<Query, Row> {
  /** What one row is, as in "relocation". */
  noun: string;
  columns: Column<Row>[];
  keepsScroll?(): boolean;
  /** The list is loaded afresh whenever this changes. */
  query(): Query;
  fetch(params: Query & Paging, signal: AbortSignal): Promise<Page<Row>>;
}

/** A list of the core's, as a grid. While a new query runs, the old rows stay on show. */
export class Listing<Query, Row> {
  #task: Task<[string], { query: Query; rows: Rows<Row> }>;
  /** Why rows could not be read after the first page. */
  #failure: unknown;

  constructor(
    private readonly host: LitElement,
    private readonly definition: Definition<Query, Row>,
  ) {
    this.#task = new Task(host, {
      args: () => [JSON.stringify(definition.query())],
      task: async (_, { signal }) => {
        const query = definition.query();
        this.#failure = undefined;
        return {
          query,
          rows: await Rows.load((offset, limit) => definition.fetch({ ...query, offset, limit }, signal)),
        };
      },
    });
  }

  get rows(): Rows<Row> | undefined {
    return this.#task.status === TaskStatus.ERROR ? undefined : this.#task.value?.rows;
  }

  /** The query that `rows` answers. */
  get query(): Query | undefined {
    return this.#task.value?.query;
  }

  /** The only row, or else the first that is plainly the one meant. */
  evidentRow(isMeant: (row: Row) => boolean): number | undefined {
    if (this.#task.status !== TaskStatus.COMPLETE) return undefined;
    const index = this.rows?.total === 1 ? 0 : this.rows?.firstPage.rows.findIndex(isMeant);
    return index === -1 ? undefined : index;
  }

  renderCount() {
    return html`<span class="quiet end" role="status">${this.rows && counted(this.rows.total, this.definition.noun)}</span>`;
  }

  /** The grid emits `choose` and `activate`. `chosen` is the row to choose, once the latest query has its answer; -1 is none. */
  render(chosen: number | undefined, columns = this.definition.columns) {
    const { rows } = this;
    const { noun, keepsScroll } = this.definition;
    const isStale = this.#task.status === TaskStatus.PENDING;
    const failure = this.#task.status === TaskStatus.ERROR ? this.#task.error : this.#failure;
    if (failure) return failureNotice(failure, () => this.#task.run());
    if (!rows) return nothing;
    return html`
      ${problemsNotice(rows.firstPage.problems)}
      ${
        rows.total === 0
          ? html`<p class="placeholder">No ${noun} to show.</p>`
          : html`<ew-grid label="List of ${noun}s" .columns=${columns} .rows=${rows} .chosen=${isStale ? undefined : chosen}
            .keepsScroll=${keepsScroll?.()} @fail=${this.#onFail}></ew-grid>`
      }
    `;
  }

  #onFail = ({ detail }: CustomEvent) => {
    if (this.#task.status === TaskStatus.PENDING) return;
    this.#failure = detail;
    this.host.requestUpdate();
  };
}
