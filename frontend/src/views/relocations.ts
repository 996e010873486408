import { Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { Relocation, RelocsRequest } from "../../../jsbridge/src";
import { filterChip, menu, type Options, searchBox } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { answerOf, failureNotice } from "../notices";
import { type Places, placeAt, rowNumber } from "../place";
import { grouped } from "../text";
import { renderExplanation, renderPackedWord, symbolOf, targetOf } from "./explanation";

const REGION = "A function, object or section; an address; or START..END";

const ORDERS: Options = [
  ["", "As stored"],
  ["place", "By place"],
  ["target", "By target"],
  ["type", "By type"],
  ["symbol", "By symbol"],
];

@customElement("ew-relocations")
export class Relocations extends ViewElement<"relocations"> {
  /** What the grid has read of the chosen row. */
  @state() private chosen: Choice<Relocation> | undefined;

  #list = new Listing<RelocsRequest, Relocation>(this, {
    noun: "relocation",
    columns: [
      { title: "Table", text: (r) => `${r.table}[${r.index}]`, width: "fit", look: "quiet" },
      { title: "Address", text: (r) => r.address, width: "fit", optional: true, link: (r) => placeAt(r.address) },
      { title: "Place", text: (r) => r.place, link: (r) => placeAt(r.address) },
      { title: "Type", text: (r) => r.type, width: "fit", look: "quiet" },
      { title: "Symbol", text: (r) => r.symbol + (r.version ?? ""), look: "quiet", optional: true, link: symbolOf },
      { title: "Target", text: (r) => r.target, link: targetOf },
    ],
    query: () => {
      const { table, type, symbol, place, target, sort, row } = this.place;
      return { table, type, symbol, place, target, sort, row: rowNumber(row), demangle: this.demangle };
    },
    fetch: (params, signal) => this.subject.call("relocs", params, signal),
  });

  /** Declared after the list, and so asked for after the first rows, which it would delay. */
  #census = new Task(this, { args: () => [], task: () => this.subject.call("relocCounts", {}) });

  #explanation = new Task(this, {
    args: () => [this.chosen] as const,
    task: async ([chosen], { signal }) => {
      if (!chosen) return undefined;
      const { subject, demangle } = this;
      const { format, table, index: row } = chosen.row;
      const page = { ...this.#list.query, offset: chosen.index, limit: 1 };
      return {
        worked: (await subject.call("relocExplanations", page, signal)).rows[0],
        word: format === "RELR" ? await subject.call("packedWord", { table, row, demangle }, signal) : undefined,
      };
    },
  });

  protected override willUpdate() {
    if (this.chosen?.rows !== this.#list.rows || this.chosen?.index !== this.#chosenRow) this.chosen = undefined;
  }

  #onChoose({ detail }: CustomEvent<Choice<Relocation>>) {
    this.chosen = detail;
    if (detail.cause) this.amend({ chosen: `${detail.index}` });
  }

  get #chosenRow(): number {
    return rowNumber(this.place.chosen) ?? this.#list.evidentRow(() => false) ?? -1;
  }

  protected override render() {
    const { place } = this;
    const census = this.#census.value;
    const narrow = (key: keyof Places["relocations"]) => (text: string) =>
      this.amend({ row: undefined, chosen: undefined, [key]: text });
    const showAll = () => this.step({ row: undefined, chosen: undefined });
    const choice = (key: "table" | "type", counts: [string, number][] = []) => {
      const options: Options = counts.map(([name, count]) => [name, `${name} (${grouped(count)})`]);
      return menu(`Relocation ${key}`, [["", `All ${key}s`], ...options], place[key], narrow(key));
    };
    return html`
      <div class="toolbar">
        ${choice(
          "table",
          census?.tables?.map(({ table, count }) => [table, count]),
        )}
        ${choice(
          "type",
          census?.types?.map(({ type, count }) => [type, count]),
        )}
        ${searchBox("Symbol", "Part of a symbol's name, mangled or not", place.symbol, narrow("symbol"))}
        ${searchBox("Place", REGION, place.place, narrow("place"))}
        ${searchBox("Target", REGION, place.target, narrow("target"))}
        ${menu("Order", ORDERS, place.sort, narrow("sort"))}
        ${place.row ? filterChip(`Entry ${place.row}`, "Show the whole table", showAll) : nothing}
        ${this.#list.renderCount()}
      </div>
      <div class="column" @choose=${this.#onChoose}>${this.#list.render(this.#chosenRow)}</div>
      ${this.chosen ? this.#renderDetail(this.chosen.row) : nothing}
    `;
  }

  #renderDetail(row: Relocation) {
    const { status, error } = this.#explanation;
    const value = answerOf(this.#explanation);
    return html`<section class="detail" aria-label="The chosen relocation" tabindex="0">
      ${renderExplanation(row, value?.worked)}
      ${value?.word && row.format === "RELR" ? renderPackedWord(value.word, row.index) : nothing}
      ${status === TaskStatus.ERROR ? failureNotice(error, () => this.#explanation.run()) : nothing}
    </section>`;
  }
}
