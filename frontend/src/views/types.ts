import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import type { Enumerator, Field, Layout, TypeSummary, TypesRequest } from "../../../jsbridge/src";
import { menu, type Options, searchBox } from "../controls";
import { link, ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { LISTED, offersNotice, problemsNotice, renderTask, unlistedNotice } from "../notices";
import { type Offer, rowNumber, type Target } from "../place";
import { counted, grouped, visible } from "../text";
import { extentOf, isGap, renderByteMap } from "./bytemap";

const ORDERS: Options = [
  ["", "By name"],
  ["size", "By size"],
  ["waste", "By waste"],
  ["saving", "By saving"],
];

const OFFERED_TYPES = 50;

function offerOf({ name, die, size, file, line }: Layout): Offer {
  return {
    name,
    detail: `${counted(size, "byte")}, at ${file ? `${file}:${line}` : die}`,
    target: { view: "types", die },
  };
}

function remarksOn(field: Field): string {
  return [
    field.role !== "member" && field.role.replace(/[A-Z]/, (capital) => ` ${capital.toLowerCase()}`),
    field.straddles && "in two cache lines",
    field.flexible && "flexible",
    field.uncertain && "uncertain",
    field.aligned && `aligned to ${field.aligned}`,
    field.tailPadding && `ends in ${counted(field.tailPadding, "byte")} of padding`,
  ]
    .filter(Boolean)
    .join(", ");
}

type Line = [field: Field, depth: number];

function linesOf(fields: Field[] = [], depth = 0): Line[] {
  return fields.flatMap((field): Line[] => [[field, depth], ...linesOf(field.inline, depth + 1)]);
}

function renderLine([field, depth]: Line) {
  const { offset, bit, bits, name, type, holds, holdsDIE } = field;
  return html`<tr class=${isGap(field) ? "unused" : ""}>
    <td class="number">${offset}${bits ? `:${bit ?? 0}` : nothing}</td>
    <td class="number">${extentOf(field)}</td>
    <td>${"\u00a0".repeat(2 * depth)}${isGap(field) ? field.role : visible(name)}</td>
    <td>${link(type, holds || holdsDIE ? { view: "types", die: holdsDIE, name: holdsDIE ? undefined : holds } : undefined)} <span class="quiet">${isGap(field) ? nothing : remarksOn(field)}</span></td>
  </tr>`;
}

function renderFields(title: string | undefined, fields: Field[] | null, cacheLine: number) {
  if (!fields?.length) return nothing;
  const lines = linesOf(fields);
  return html`
    ${title ? html`<h3>${title}</h3>` : nothing} ${renderByteMap(fields, cacheLine)}
    <table>
      <tr><th class="number">Offset</th><th class="number">Size</th><th>Field</th><th>Type</th></tr>
      ${lines.slice(0, LISTED).map(renderLine)}
    </table>
    ${unlistedNotice(lines.length, "types")}
  `;
}

function renderEnumerators(enumerators: Enumerator[]) {
  return html`<table>
      <tr><th class="number">Value</th><th>Enumerator</th></tr>
      ${enumerators.slice(0, LISTED).map(({ name, value }) => html`<tr><td class="number">${value}</td><td>${visible(name)}</td></tr>`)}
    </table>
    ${unlistedNotice(enumerators.length, "types")}`;
}

function definitionAt(die: string): Target {
  const type = /^BTF\[(\d+)]$/.exec(die)?.[1];
  return type ? { view: "btf", type } : { view: "dwarf", die };
}

function renderLayout(layout: Layout) {
  const { kind, name, size, align, holes, holeBytes, padding, cacheLine, cacheLines, suggestion, file, line } = layout;
  const measures = [
    counted(size, "byte"),
    align && `aligned to ${align}${layout.alignAssumed ? " (assumed)" : ""}`,
    layout.packed && "packed",
    counted(cacheLines, "cache line"),
    holes && `${counted(holeBytes, "byte")} in ${counted(holes, "hole")}`,
    padding && `${counted(padding, "byte")} of padding`,
    suggestion && `${counted(size - suggestion.size, "byte")} to save`,
  ];
  return html`
    <div>
      <h2 class="mono">${kind} ${visible(name)}</h2>
      <p>${measures.filter(Boolean).join(" · ")}</p>
      <p class="quiet">${link(layout.die, definitionAt(layout.die))} <code>${file ? visible(`${file}:${line}`) : nothing}</code></p>
    </div>
    ${problemsNotice(layout.problems)} ${renderFields(undefined, layout.fields, cacheLine)}
    ${layout.enumerators ? renderEnumerators(layout.enumerators) : nothing}
    ${layout.variants?.slice(0, LISTED).map(({ name, value, fields }) => renderFields(visible(`Variant ${name}${value ? ` = ${value}` : ""}`), fields, cacheLine))}
    ${unlistedNotice(layout.variants?.length, "types")}
    ${suggestion ? renderFields(`In this order it takes ${counted(suggestion.size, "byte")}`, suggestion.fields, cacheLine) : nothing}
  `;
}

/** The list of structs, classes, unions and enums, beside the layout of one. */
@customElement("ew-types")
export class Types extends ViewElement<"types"> {
  #list = new Listing<TypesRequest, TypeSummary>(this, {
    noun: "type",
    columns: [
      {
        title: "Type",
        text: ({ name, typedefs }) => (typedefs ? `${typedefs.join(", ")} = ${name}` : name),
        look: "name",
      },
      { title: "Size", text: (type) => grouped(type.size), width: "fit", look: "number" },
      {
        title: "Waste",
        text: (type) => (type.waste ? grouped(type.waste) : type.limit ? "?" : ""),
        width: "fit",
        look: "number",
      },
    ],
    query: () => ({ contains: this.place.contains?.trim(), sort: this.place.sort }),
    fetch: async (params, signal) =>
      this.subject.call("typeSummaries", { ...params, base: await this.#base() }, signal),
  });

  #layout = new Task(this, {
    args: () => [this.place.die, this.place.name] as const,
    task: async ([die, name], { signal }) => {
      if (!die && !name) return undefined;
      const params = { die, name, limit: die ? 1 : OFFERED_TYPES, base: await this.#base() };
      const { rows } = await this.subject.call("types", params, signal);
      return rows.length > 1 ? offersNotice(rows.map(offerOf)) : rows[0] && renderLayout(rows[0]);
    },
  });

  /** Giving a base chooses BTF, and DWARF says more. */
  async #base() {
    return this.subject.btf?.hasDWARF ? undefined : this.subject.baseIn();
  }

  get #hasChoice(): boolean {
    return Boolean(this.place.die || this.place.name);
  }

  #onChoose({ detail: { row, index, cause } }: CustomEvent<Choice<TypeSummary>>) {
    if (cause || !this.#hasChoice) this.amend({ die: row.die, name: undefined, row: `${index}` }, cause === "click");
  }

  #onSearch = (contains: string) => this.amend({ contains, die: undefined, name: undefined, row: undefined });

  protected override render() {
    const { contains, sort, row } = this.place;
    const chosen = this.#hasChoice
      ? rowNumber(row)
      : this.#list.evidentRow(({ name, typedefs }) => [name, ...(typedefs ?? [])].includes(contains ?? ""));
    return html`
      <section class="column side" aria-label="Types" @choose=${this.#onChoose}>
        <div class="toolbar">
          ${searchBox("Type name", "Part of a name", contains, this.#onSearch)} ${menu("Order", ORDERS, sort, (sort) => this.amend({ sort, row: undefined }))}
        </div>
        <div class="column">${this.#list.render(chosen ?? -1)}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <section class="sheet" aria-label="The chosen type" tabindex="0">
        ${this.#hasChoice ? renderTask(this.#layout, (layout) => guard([layout], () => layout)) : html`<p class="placeholder">Choose a type to see its layout.</p>`}
      </section>
    `;
  }
}
