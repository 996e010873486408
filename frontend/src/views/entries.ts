import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { DIE, DIEAttribute, DIETreeRequest, DwarfRequest, ListEntry } from "../../../jsbridge/src";
import { link, ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { answerOf, LISTED, renderTask, unlistedNotice } from "../notices";
import { placeAt, rowNumber, type Target } from "../place";
import { sentence } from "../prose";
import { visible } from "../text";
import { fact } from "./facts";

/** Deeper entries are indented no further, or they would leave the table. */
const DEEPEST_INDENT = 24;

const short = (name: string) => name.replace(/^DW_[A-Za-z]+_/, "");

function targetOf({ name, form, value, target }: DIEAttribute, die: DIE): Target | undefined {
  if (target) return { view: "dwarf", die: target };
  if (short(name) === "stmt_list") return { view: "dwarf", mode: "lines", unit: die.id };
  if (short(name) === "linkage_name") return placeAt(value.replace(/^"|"$/g, ""));
  const holdsAddress = /^(GNU_)?addr/.test(short(form)) || /_addrx?\b/.test(value);
  return holdsAddress ? placeAt(/[^\s(]*0x[\da-f]+/.exec(value)?.[0]) : undefined;
}

function renderListEntry({ low, high, expression, dead, default: isDefault }: ListEntry) {
  const range = dead ? "discarded" : isDefault ? "elsewhere" : link(`${low}..${high}`, placeAt(low));
  return html`<div>${range} <code>${visible(expression)}</code></div>`;
}

function renderEntry(die: DIE) {
  const { header, name, tag } = die;
  const attribute = (a: DIEAttribute) =>
    html`<dt class="mono" title=${a.form}>${short(a.name)}</dt>
      <dd>
        ${link(a.value || a.target, targetOf(a, die))} <span class="quiet">${short(a.form)}</span>
        ${a.entries?.slice(0, LISTED).map(renderListEntry)}
        ${unlistedNotice(a.entries?.length, "dwarf")}
        ${a.problem ? html`<p class="banner warning">${sentence(a.problem)}</p>` : nothing}
      </dd>`;
  const unit =
    header && `${header.type}, DWARF ${header.version}, ${header.size} bytes, ${header.addressSize}-byte addresses`;
  const [, section, offset] = /^([^:]*)\+(.*)$/s.exec(die.id) ?? [];
  return html`
    <h2 class="mono">${tag} ${visible(name)}</h2>
    <dl class="facts">
      ${fact("At", die.id, section ? { view: "bytes", section, offset } : undefined)}
      ${fact("Unit", unit)}
      ${name && /(structure|class|union|enumeration)_type$/.test(tag) ? fact("Layout", name, { view: "types", die: die.id }) : nothing}
      ${die.attributes?.map(attribute)}
    </dl>
  `;
}

/** The tree of DIEs, or those that a search finds, beside the attributes of one. */
@customElement("ew-entries")
export class Entries extends ViewElement<"dwarf"> {
  /** The open DIEs, by their rows among all. */
  @state() private open: number[] = [];

  /** The DIE that a click or an arrow key opens. */
  #lastChosen: DIE | undefined;

  get #search(): DwarfRequest | undefined {
    const [search, tag, address] = [this.place.search, this.place.tag, this.place.address].map((text) => text?.trim());
    return search || tag || address ? { search, tag, address, levels: 1 } : undefined;
  }

  get #isSearching(): boolean {
    return this.#search !== undefined;
  }

  #label(die: DIE): string {
    const text = `${short(die.tag)} ${die.name ?? ""}`;
    if (this.#list.query?.levels) return text;
    const sign = die.hasChildren ? (this.open.includes(die.row) ? "▾" : "▸") : " ";
    return `${"  ".repeat(Math.min(die.depth, DEEPEST_INDENT))}${sign} ${text}`;
  }

  #list: Listing<DIETreeRequest & DwarfRequest, DIE> = new Listing(this, {
    noun: "DIE",
    keepsScroll: () => !this.#isSearching,
    columns: [
      { title: "Entry", text: (die: DIE) => this.#label(die), look: "name" },
      { title: "Offset", text: (die: DIE) => die.id.replace(/.*\+/s, ""), width: "fit", look: "number" },
    ],
    query: (): DIETreeRequest & DwarfRequest => this.#search ?? { open: this.open },
    fetch: (params, signal) => this.subject.call(params.levels ? "dwarf" : "dieTree", params, signal),
  });

  #entry = new Task(this, {
    args: () => [this.place.die] as const,
    task: async ([die], { signal }) =>
      die ? (await this.subject.call("dwarf", { die, levels: 1, limit: 1 }, signal)).rows[0] : undefined,
  });

  /** Opens the tree down to the chosen DIE, and finds its row there. */
  #reveal = new Task(this, {
    args: () => [this.place.die, this.#isSearching] as const,
    task: async ([die, isSearching], { signal }) => {
      if (!die || isSearching) return -1;
      const { steps } = await this.subject.call("diePath", { die }, signal);
      const closed = (steps ?? []).slice(0, -1).filter(({ row }) => !this.open.includes(row));
      const open = closed.length > 0 ? [...this.open, ...closed.map(({ row }) => row)] : this.open;
      const { offset } = await this.subject.call("dieTree", { open, from: die, limit: 1 }, signal);
      if (!signal.aborted && closed.length > 0) this.open = open;
      return offset;
    },
  });

  get #chosenRow(): number | undefined {
    const { die, row, search } = this.place;
    if (!this.#isSearching) return answerOf(this.#reveal);
    return rowNumber(row) ?? (die ? -1 : (this.#list.evidentRow(({ name }) => name === search) ?? -1));
  }

  #onChoose({ detail: { row, index, cause } }: CustomEvent<Choice<DIE>>) {
    this.#lastChosen = row;
    if (cause || !this.place.die) this.amend({ die: row.id, row: this.#isSearching ? `${index}` : undefined });
  }

  #setOpen(wanted: (isOpen: boolean) => boolean) {
    const { open } = this;
    const chosen = this.#lastChosen;
    if (!chosen?.hasChildren || this.#isSearching) return;
    const others = open.filter((row) => row !== chosen.row);
    this.open = wanted(others.length < open.length) ? [...others, chosen.row] : others;
  }

  #onKey({ key, altKey }: KeyboardEvent) {
    if (!altKey && (key === "ArrowLeft" || key === "ArrowRight")) this.#setOpen(() => key === "ArrowRight");
  }

  protected override render() {
    const chosen = answerOf(this.#entry);
    const leaveSearch = () => this.step({ search: "", tag: "", address: "", row: undefined });
    return html`
      <div class="column side wide" @choose=${this.#onChoose} @activate=${() => this.#setOpen((isOpen) => !isOpen)} @keydown=${this.#onKey}>
        <div class="column">${this.#list.render(this.#chosenRow)}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </div>
      <section class="sheet" aria-label="The chosen entry" tabindex="0">
        ${this.place.die ? renderTask(this.#entry, renderEntry) : html`<p class="placeholder">Choose an entry to see its attributes.</p>`}
        ${chosen && this.#isSearching ? html`<p><button @click=${leaveSearch}>Show in the tree</button></p>` : nothing}
      </section>
    `;
  }
}
