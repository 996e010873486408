import { html } from "lit";
import { customElement } from "lit/decorators.js";
import type { Symbol as SymbolRow, SymbolsRequest } from "../../../jsbridge/src";
import { menu, type Options, searchBox } from "../controls";
import { ViewElement } from "../element";
import { Listing } from "../listing";
import { placeAt, rowNumber, type Target } from "../place";
import { grouped } from "../text";

const TABLES: Options = [
  ["", "Both tables"],
  [".symtab", ".symtab"],
  [".dynsym", ".dynsym"],
];

const isInSection = ({ section }: SymbolRow) => !["UNDEF", "ABS", "COMMON"].includes(section);

/** A symbol without a place leads to its uses. */
function targetOf(symbol: SymbolRow): Target | undefined {
  if (isInSection(symbol)) return { locate: { table: symbol.table, row: symbol.index } };
  return symbol.name && symbol.type !== "FILE" ? { view: "relocations", target: symbol.name } : undefined;
}

@customElement("ew-symbols")
export class Symbols extends ViewElement<"symbols"> {
  #list = new Listing<SymbolsRequest, SymbolRow>(this, {
    noun: "symbol",
    columns: [
      { title: "Table", text: (s) => `${s.table}[${s.index}]`, width: "fit", look: "quiet" },
      { title: "Name", text: (s) => s.name + (s.version ?? ""), link: targetOf },
      {
        title: "Value",
        text: (s) => s.value,
        width: "fit",
        look: "number",
        link: (s) => (isInSection(s) ? targetOf(s) : undefined),
      },
      { title: "Size", text: (s) => grouped(s.size), width: "fit", look: "number" },
      { title: "Type", text: (s) => s.type, width: "fit", look: "quiet" },
      { title: "Binding", text: (s) => s.binding, width: "fit", look: "quiet" },
      { title: "Visibility", text: (s) => s.visibility, width: "fit", look: "quiet", optional: true },
      { title: "Library", text: (s) => s.library ?? "", width: "fit", look: "quiet", optional: true },
      {
        title: "Section",
        text: (s) => s.section,
        width: "fit",
        link: (s) => (isInSection(s) ? placeAt(s.section) : undefined),
      },
    ],
    query: () => ({ name: this.place.name?.trim(), table: this.place.table, demangle: this.demangle }),
    fetch: (params, signal) => this.subject.call("symbols", params, signal),
  });

  protected override render() {
    const { name, table, row } = this.place;
    return html`
      <div class="toolbar">
        ${searchBox("Symbol name", "Part of a name", name, (name) => this.amend({ name, row: undefined }))}
        ${menu("Symbol table", TABLES, table, (table) => this.amend({ table, row: undefined }))}
        ${this.#list.renderCount()}
      </div>
      <div class="column" @choose=${this.keepRow}>${this.#list.render(rowNumber(row) ?? this.#list.evidentRow((s) => s.name === name) ?? -1)}</div>
    `;
  }
}
