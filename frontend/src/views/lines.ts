import { Task } from "@lit/task";
import { html } from "lit";
import { customElement } from "lit/decorators.js";
import type { AddressInfo, LineRow, LinesRequest, SourceFrame } from "../../../jsbridge/src";
import { link, ViewElement } from "../element";
import { Listing } from "../listing";
import { problemsNotice, renderTask } from "../notices";
import { placeAt, rowNumber } from "../place";
import { fact, placeFact } from "./facts";

function flagsOf(row: LineRow): string {
  const flags = {
    statement: row.statement,
    block: row.basicBlock,
    "prologue end": row.prologueEnd,
    epilogue: row.epilogueBegin,
    end: row.endSequence,
    discarded: row.dead,
    [`discriminator ${row.discriminator}`]: row.discriminator,
  };
  return Object.keys(flags)
    .filter((flag) => flags[flag])
    .join(", ");
}

function renderFrame({ function: name, file, line, column }: SourceFrame, depth: number, address: string | undefined) {
  const position = [file, line, column].filter(Boolean).join(":");
  return html`<dt>${depth === 0 ? "In" : "Inlined into"}</dt>
    <dd>
      ${link(name, name ? { view: "dwarf", address } : undefined)}
      ${link(position, { view: "dwarf", mode: "lines", source: file, line: `${line ?? ""}` })}
    </dd>`;
}

function renderLookUp({ error, address, section, symbol, frames }: AddressInfo) {
  if (error) return problemsNotice([error]);
  return html`<dl class="facts look-up">
    ${placeFact("Address", address)} ${fact("Symbol", symbol, placeAt(address))} ${placeFact("Section", section)}
    ${frames?.map((frame, depth) => renderFrame(frame, depth, address))}
  </dl>`;
}

/** The line tables, and what lies at one address. */
@customElement("ew-lines")
export class Lines extends ViewElement<"dwarf"> {
  #lookUp = new Task(this, {
    args: () => [this.place.address?.trim(), this.demangle] as const,
    task: async ([address, demangle], { signal }) =>
      address ? (await this.subject.call("addr", { addresses: [address], demangle }, signal)).rows?.[0] : undefined,
  });

  #list = new Listing<LinesRequest, LineRow>(this, {
    noun: "line row",
    columns: [
      {
        title: "Address",
        text: (r) => r.address,
        width: "fit",
        link: (r) => (r.dead ? undefined : placeAt(r.address)),
      },
      { title: "File", text: (r) => r.file.slice(r.file.lastIndexOf("/") + 1), width: "fit" },
      { title: "Line", text: (r) => `${r.line}`, width: "fit", look: "number" },
      { title: "Column", text: (r) => `${r.column}`, width: "fit", look: "number" },
      { title: "Flags", text: flagsOf, width: "fit", look: "quiet" },
      { title: "Folder", text: (r) => r.file.slice(0, r.file.lastIndexOf("/") + 1), look: "quiet" },
      { title: "Unit", text: (r) => r.unit, look: "quiet", optional: true },
    ],
    query: () => {
      const { unit, source, line, address } = this.place;
      return { unit, source: source?.trim(), line: rowNumber(line), address: address && this.#lookUp.value?.address };
    },
    fetch: (params, signal) => this.subject.call("lines", params, signal),
  });

  protected override render() {
    return html`
      ${renderTask(this.#lookUp, renderLookUp)}
      <div class="column" @choose=${this.keepRow}>${this.#list.render(rowNumber(this.place.row) ?? -1)}</div>
      <div class="caption">
        ${this.#list.renderCount()}
      </div>
    `;
  }
}
