import "../graph";
import { Task, TaskStatus } from "@lit/task";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { CFG, Function as FunctionRow, FunctionsRequest } from "../../../jsbridge/src";
import type { CodePlace } from "../destination";
import { PageElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { failureNotice, problemsNotice } from "../notices";
import { searchBox } from "../search";
import type { Subject } from "../subject";
import { counted, grouped, visible } from "../text";

/** The list of functions, beside the control-flow graph of one. */
@customElement("ew-code")
export class Code extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;
  @property({ attribute: false }) destination: CodePlace = {};

  @state() private search = "";
  @state() private sort = "address";
  @state() private place: CodePlace = {};

  #list = new Listing<FunctionsRequest, FunctionRow>(this, {
    noun: "function",
    columns: [
      { title: "Function", text: (f) => f.name },
      { title: "Size", text: (f) => grouped(f.size), width: 7, look: "number" },
    ],
    query: () => ({ name: this.search.trim(), sort: this.sort, demangle: this.demangle }),
    fetch: (params, signal) => this.subject.call("functions", params, signal),
  });

  #graph = new Task(this, {
    args: () => [this.place.function, this.demangle] as const,
    task: ([name, demangle], { signal }) =>
      name ? this.subject.call("cfg", { function: name, demangle }, signal) : undefined,
  });

  protected override willUpdate(changed: PropertyValues) {
    if (changed.has("destination")) this.place = this.destination;
  }

  /** Names need not be unique, so a function is asked for by its address. */
  #onChoose({ detail }: CustomEvent<Choice<FunctionRow>>) {
    this.place = { function: detail.row.address };
  }

  #onSort(event: Event) {
    this.sort = (event.target as HTMLSelectElement).value;
  }

  /** The only function in the list, or the one whose whole name was typed. */
  #evidentRow(): number | undefined {
    const { rows, query } = this.#list;
    const index = rows?.firstPage.rows.findIndex(({ name }) => rows.total === 1 || name === query?.name);
    return index === -1 ? undefined : index;
  }

  protected override render() {
    return html`
      <section class="column functions" aria-label="Functions" @choose=${this.#onChoose}>
        <div class="toolbar">
          ${searchBox("Function name", "Part of a name", this.search, (text) => {
            this.search = text;
          })}
          <select aria-label="Order" @change=${this.#onSort}>
            ${["address", "name", "size"].map((key) => html`<option value=${key}>By ${key}</option>`)}
          </select>
        </div>
        <div class="column">${this.#list.render(this.#evidentRow())}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <section class="column" aria-label="Control flow">${this.#renderGraph()}</section>
    `;
  }

  #renderGraph() {
    const { status, error, value: cfg } = this.#graph;
    if (status === TaskStatus.ERROR) return failureNotice(error, () => this.#graph.run());
    if (!cfg)
      return html`<p class="placeholder">${this.place.function ? nothing : "Choose a function to see its control flow."}</p>`;
    const doubts = cfg.flow?.doubts?.map(({ address, reason }) => `The graph is not exact at ${address}: ${reason}`);
    return html`
      <div class="toolbar">
        <h2 class="name" title=${visible(cfg.function)}>${visible(cfg.function)}</h2>
        <span class="quiet end">${describe(cfg)}</span>
      </div>
      ${problemsNotice([...(cfg.problems ?? []), ...(doubts ?? [])])}
      <ew-graph .cfg=${cfg} .address=${this.place.address}></ew-graph>
    `;
  }
}

function describe({ address, flow }: CFG): string {
  const tables = flow?.tables?.length;
  const parts = [visible(address), counted(flow?.blocks ?? 0, "block"), tables && counted(tables, "jump table")];
  return parts.filter(Boolean).join(" · ");
}
