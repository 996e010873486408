import "./disassembly";
import "./flow";
import { Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import type { Function as FunctionRow, FunctionsRequest } from "../../../jsbridge/src";
import { menu, modeSwitch, type Options, searchBox } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { offerOf } from "../links";
import { Listing } from "../listing";
import { answerOf, offersNotice, renderTask } from "../notices";
import type { Rows } from "../rows";
import { counted, grouped, visible } from "../text";
import { renderCalls, renderFrames } from "./relations";

const ORDERS: Options = [
  ["", "By address"],
  ["name", "By name"],
  ["size", "By size"],
];

const MODES: Options = [
  ["", "Graph"],
  ["listing", "Listing"],
  ["calls", "Calls"],
  ["unwind", "Unwind"],
  ["all", "All code"],
];

/** The list of functions, beside one of them. */
@customElement("ew-code")
export class Code extends ViewElement<"code"> {
  #chosen: Choice<FunctionRow> | undefined;

  #list = new Listing<FunctionsRequest, FunctionRow>(this, {
    noun: "function",
    columns: [
      { title: "Function", text: (f) => f.name, look: "name" },
      { title: "Size", text: (f) => grouped(f.size), width: "fit", look: "number" },
    ],
    query: () => ({ name: this.place.name?.trim(), sort: this.place.sort, demangle: this.demangle }),
    fetch: (params, signal) => this.subject.call("functions", params, signal),
  });

  #function = new Task(this, {
    args: () => [this.place.function, this.demangle] as const,
    task: async ([name, demangle], { signal }) =>
      name ? (await this.subject.call("functions", { function: name, demangle, limit: 1 }, signal)).rows[0] : undefined,
  });

  /** The functions that a name in a link may mean, if it is ambiguous. */
  #namesakes = new Task(this, {
    args: () => [this.#function.status === TaskStatus.ERROR ? this.place.function : undefined] as const,
    task: async ([at], { signal }) => (at ? (await this.subject.call("locate", { at }, signal)).namesakes : undefined),
  });

  /** Where the list has a function that a link led to. */
  #row = new Task(this, {
    args: () => [this.place.function, this.#list.rows] as const,
    task: async ([from, list], { signal }) => {
      if (!from || !list || this.#wasChosenIn(list)) return undefined;
      const { rows, offset } = await this.subject.call("functions", { ...this.#list.query, from, limit: 1 }, signal);
      return rows.length > 0 ? offset : -1;
    },
  });

  #relations = new Task(this, {
    args: () => [this.place.function, this.place.mode, this.demangle] as const,
    task: async ([name, mode, demangle], { signal }) => {
      if (!name || (mode !== "calls" && mode !== "unwind")) return undefined;
      const params = { function: name, demangle };
      return mode === "calls"
        ? renderCalls(await this.subject.call("functions", { ...params, calls: true }, signal))
        : renderFrames(await this.subject.call("unwind", params, signal));
    },
  });

  /** Names need not be unique, so a function is asked for by its address. */
  #onChoose({ detail }: CustomEvent<Choice<FunctionRow>>) {
    const { row, cause } = detail;
    this.#chosen = detail;
    if (cause || !this.place.function)
      this.amend({ function: row.address, address: undefined, block: undefined }, cause === "click");
  }

  /** A new search gives up the function, so that its evident answer can open. */
  #onSearch = (name: string) => this.amend({ name, function: undefined, address: undefined, block: undefined });

  #rowToChoose(): number | undefined {
    const { rows, query } = this.#list;
    if (!this.place.function) return this.#list.evidentRow(({ name }) => name === query?.name) ?? -1;
    return this.#wasChosenIn(rows) ? this.#chosen?.index : this.#row.render({ complete: (row) => row });
  }

  #wasChosenIn(rows: Rows<FunctionRow> | undefined): boolean {
    return this.#chosen?.rows === rows && this.#chosen?.row.address === this.place.function;
  }

  protected override render() {
    const { place } = this;
    const shown = answerOf(this.#function);
    return html`
      <section class="column side" aria-label="Functions" @choose=${this.#onChoose}>
        <div class="toolbar">
          ${searchBox("Function name", "Part of a name", place.name, this.#onSearch)}
          ${menu("Order", ORDERS, place.sort, (sort) => this.amend({ sort }))}
        </div>
        <div class="column">${this.#list.render(this.#rowToChoose())}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <section class="column" aria-label="The chosen function">
        <div class="toolbar">
          ${shown ? html`<h2 class="name" title=${visible(shown.name)}>${visible(shown.name)}</h2>` : nothing}
          <span class="quiet hint">${shown ? `${visible(shown.address)} · ${counted(shown.size, "byte")}` : nothing}</span>
          <span class="end"></span>
          ${modeSwitch("Show", MODES, place.mode, (mode) => this.step({ mode }))}
        </div>
        ${this.#renderMode()}
      </section>
    `;
  }

  #renderMode() {
    const { workspace, subject, demangle, place } = this;
    if (!place.function && place.mode !== "all") return html`<p class="placeholder">Choose a function.</p>`;
    const namesakes = answerOf(this.#namesakes);
    if (namesakes) return offersNotice(namesakes.map(offerOf));
    switch (place.mode) {
      case "listing":
      case "all":
        return html`<ew-disassembly class="view" .subject=${subject} .demangle=${demangle} .place=${place}></ew-disassembly>`;
      case "calls":
      case "unwind":
        return html`<div class="sheet" tabindex="0" role="group"
          aria-label="Tables">${renderTask(this.#relations, (tables) => tables)}</div>`;
      default:
        return html`<ew-flow class="view" .workspace=${workspace} .subject=${subject} .demangle=${demangle} .place=${place}></ew-flow>`;
    }
  }
}
