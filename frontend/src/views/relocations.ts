import { Task, TaskStatus } from "@lit/task";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { Relocation, RelocsRequest } from "../../../jsbridge/src";
import type { RelocFilter } from "../destination";
import { PageElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { failureNotice } from "../notices";
import { searchBox } from "../search";
import type { Subject } from "../subject";
import { grouped, visible } from "../text";
import { renderExplanation } from "./explanation";

const REGION = "A function, object or section; an address; or START..END";

@customElement("ew-relocations")
export class Relocations extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;
  @property({ attribute: false }) destination: { filter?: RelocFilter } = {};

  @state() private filter: RelocFilter = {};
  @state() private chosen: Choice<Relocation> | undefined;

  #list = new Listing<RelocsRequest, Relocation>(this, {
    noun: "relocation",
    columns: [
      { title: "Table", text: (r) => `${r.table}[${r.index}]`, width: 23, look: "quiet" },
      { title: "Address", text: (r) => r.address, width: 18, optional: true },
      { title: "Place", text: (r) => r.place },
      { title: "Type", text: (r) => r.type, width: 26, look: "quiet" },
      { title: "Symbol", text: (r) => r.symbol + (r.version ?? ""), look: "quiet", optional: true },
      { title: "Target", text: (r) => r.target },
    ],
    query: () => ({ ...this.filter, demangle: this.demangle }),
    fetch: (params, signal) => this.subject.call("relocs", params, signal),
  });

  /** Declared after the list, and so asked for after the first rows, which it would delay. */
  #census = new Task(this, { args: () => [], task: () => this.subject.call("relocCounts", {}) });

  #explanation = new Task(this, {
    args: () => [this.chosen] as const,
    task: ([chosen], { signal }) =>
      chosen && this.subject.call("relocExplanations", { ...this.#list.query, offset: chosen.index, limit: 1 }, signal),
  });

  protected override willUpdate(changed: PropertyValues) {
    if (changed.has("destination")) this.filter = this.destination.filter ?? {};
    if (this.chosen?.rows !== this.#list.rows) this.chosen = undefined;
  }

  #narrow(part: RelocFilter) {
    const filter = { ...this.filter, row: undefined, ...part };
    if (JSON.stringify(filter) !== JSON.stringify(this.filter)) this.filter = filter;
  }

  #onChoose({ detail }: CustomEvent<Choice<Relocation>>) {
    this.chosen = detail;
  }

  protected override render() {
    const { filter } = this;
    const census = this.#census.value;
    const search = (key: "symbol" | "place" | "target", label: string, hint: string) =>
      searchBox(label, hint, filter[key], (text) => this.#narrow({ [key]: text || undefined }));
    return html`
      <div class="toolbar">
        ${this.#renderChoice(
          "table",
          census?.tables?.map(({ table, count }) => [table, count]),
        )}
        ${this.#renderChoice(
          "type",
          census?.types?.map(({ type, count }) => [type, count]),
        )}
        ${search("symbol", "Symbol", "Part of a symbol's name, mangled or not")}
        ${search("place", "Place", REGION)}
        ${search("target", "Target", REGION)}
        ${filter.row === undefined ? nothing : html`<button @click=${() => this.#narrow({})}>Show the whole table</button>`}
        ${this.#list.renderCount()}
      </div>
      <div class="column" @choose=${this.#onChoose}>${this.#list.render(this.#list.rows?.total === 1 ? 0 : undefined)}</div>
      ${this.chosen ? this.#renderDetail(this.chosen.row) : nothing}
    `;
  }

  #renderChoice(key: "table" | "type", counts: [string, number][] = []) {
    const choose = (event: Event) => this.#narrow({ [key]: (event.target as HTMLSelectElement).value || undefined });
    const option = (value: string, text: string) =>
      html`<option value=${value} .selected=${value === (this.filter[key] ?? "")}>${text}</option>`;
    return html`<select aria-label="Relocation ${key}" @change=${choose}>
      ${option("", `All ${key}s`)} ${counts.map(([name, count]) => option(name, `${visible(name)} (${grouped(count)})`))}
    </select>`;
  }

  #renderDetail(row: Relocation) {
    const { status, value, error } = this.#explanation;
    return html`<section class="detail" aria-label="The chosen relocation" tabindex="0">
      ${renderExplanation(row, status === TaskStatus.COMPLETE ? value?.rows[0] : undefined)}
      ${status === TaskStatus.ERROR ? failureNotice(error, () => this.#explanation.run()) : nothing}
    </section>`;
  }
}
