import { Task } from "@lit/task";
import { html } from "lit";
import { customElement } from "lit/decorators.js";
import type { DisasmRequest, Instruction } from "../../../jsbridge/src";
import { checkbox } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { answerOf } from "../notices";
import { calleeAt, type Target } from "../place";
import { spaced, visible } from "../text";

function remarksOn({ heading, source, relocations = [], access }: Instruction): string {
  return [
    heading && `${heading.name}:`,
    source && `${source.file.replace(/.*\//s, "")}:${source.line}`,
    access && `CO-RE ${access}`,
    source?.text,
    ...relocations.map(({ type, target }) => `${type} ${target}`),
  ]
    .filter(Boolean)
    .join("  ");
}

function originOf({ relocations, source, address, access }: Instruction): Target | undefined {
  const first = relocations?.[0];
  if (access) return { view: "kernels" };
  if (first) return { view: "relocations", table: first.table, row: `${first.index}` };
  return source && { view: "dwarf", mode: "lines", address };
}

/** The instructions of a function, or of the whole file, in the order of their addresses. */
@customElement("ew-disassembly")
export class Disassembly extends ViewElement<"code"> {
  get #query(): DisasmRequest {
    const { mode, function: name, syntax, lines } = this.place;
    return { function: mode === "all" ? undefined : name, syntax, lines: Boolean(lines), demangle: this.demangle };
  }

  #list = new Listing<DisasmRequest, Instruction>(this, {
    noun: "instruction",
    columns: [
      {
        title: "Address",
        text: (i) => i.address,
        width: "fit",
        look: "quiet",
        link: (i) => ({ locate: { at: i.address }, overlay: "" }),
      },
      { title: "Bytes", text: (i) => spaced(i.bytes), width: 23, look: "quiet", optional: true },
      { title: "Instruction", text: (i) => i.text, link: (i) => calleeAt(i.target) },
      { title: "Remarks", text: remarksOn, look: "quiet", link: originOf },
    ],
    query: () => this.#query,
    fetch: (params, signal) => this.subject.call("disasm", params, signal),
  });

  #marked = new Task(this, {
    args: () =>
      [this.#query.function, this.place.address || this.place.function, this.place.syntax, this.demangle] as const,
    task: async ([name, from, syntax, demangle], { signal }) =>
      from?.includes("0x")
        ? this.subject.call("disasm", { function: name, from, syntax, demangle, limit: 1 }, signal)
        : undefined,
  });

  #onChoose({ detail: { row, cause } }: CustomEvent<Choice<Instruction>>) {
    if (cause) this.amend({ address: row.address, block: undefined });
  }

  protected override render() {
    const { syntax, lines } = this.place;
    return html`
      <div class="column" @choose=${this.#onChoose}>${this.#list.render(answerOf(this.#marked)?.offset)}</div>
      <p class="caption whole mono">${visible(this.#marked.value?.rows[0]?.text)}</p>
      <div class="caption">
        ${checkbox("Source lines", Boolean(lines), (on) => this.amend({ lines: on ? "on" : "" }))}
        ${checkbox("Intel syntax for x86-64", syntax === "intel", (on) => this.amend({ syntax: on ? "intel" : "" }))}
        ${this.#list.renderCount()}
      </div>
    `;
  }
}
