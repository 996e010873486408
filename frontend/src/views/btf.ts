import "./btf.css";
import { Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { BPFMap, BPFProgram, BTFItem, BTFRequest, BTFType } from "../../../jsbridge/src";
import { fileWell, menu, type Options, save, searchBox } from "../controls";
import { link, ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { failureNotice, LISTED, problemsNotice, renderTask, unlistedNotice } from "../notices";
import { placeAt, rowNumber, type Target } from "../place";
import { counted, grouped, visible } from "../text";

const KINDS: Options = [
  ["", "All kinds"],
  ..."struct union enum enum64 typedef func var datasec int float ptr array fwd func_proto const volatile restrict decl_tag type_tag"
    .split(" ")
    .map((kind): Options[number] => [kind, kind.toUpperCase()]),
];

const typeWithID = (id: number | undefined): Target | undefined => (id ? { view: "btf", type: `${id}` } : undefined);

/** An offset in bytes and, for a bit-field, the bit in that byte. */
function placeOf({ bitOffset = 0, bits, offset, kind }: BTFItem): string {
  if (kind) return `${offset ?? 0}`;
  return bits ? `${bitOffset >> 3}:${bitOffset & 7}` : `${bitOffset >>> 3}`;
}

function renderItems({ kind, items = [] }: BTFType) {
  if (items.length === 0) return nothing;
  const isEnum = kind.startsWith("ENUM");
  const first = (item: BTFItem, index: number) => (kind === "FUNC_PROTO" ? index + 1 : (item.value ?? placeOf(item)));
  const renderItem = (item: BTFItem, index: number) => html`<tr>
    <td class="number">${first(item, index)}</td>
    <td>${link(item.declaration ?? item.name, typeWithID(item.type))}${item.bits ? ` : ${item.bits}` : nothing}</td>
  </tr>`;
  return html`<table>
      <tr>
        <th class="number">${isEnum ? "Value" : kind === "FUNC_PROTO" ? "Number" : "Offset"}</th>
        <th>${isEnum ? "Enumerator" : "Declaration"}</th>
      </tr>
      ${items.slice(0, LISTED).map(renderItem)}
    </table>
    ${unlistedNotice(items.length, "btf")}`;
}

function renderType(type: BTFType, inBTF: boolean) {
  const { id, kind, name, size, count, encoding, bits, linkage, component } = type;
  const facts = [
    `[${id}] ${kind}`,
    size !== undefined && counted(size, "byte"),
    kind === "ARRAY" && counted(count ?? 0, "element"),
    bits && counted(bits, "bit"),
    encoding !== "(none)" && encoding?.toLowerCase(),
    linkage,
    kind === "DECL_TAG" && component !== -1 && `on item ${component ?? 0}`,
  ];
  const hasLayout = inBTF && (kind === "STRUCT" || kind === "UNION") && name;
  return html`<div>
      <h2 class="mono">${visible(type.declaration)}</h2>
      <p>${facts.filter(Boolean).join(" · ")}</p>
      <p>
        ${type.type ? link(`Refers to [${type.type}]`, typeWithID(type.type), "") : nothing}
        ${hasLayout ? link("Layout", { view: "types", name }, "") : nothing}
      </p>
    </div>
    ${renderItems(type)}`;
}

function renderPrograms(programs: BPFProgram[] = []) {
  const renderProgram = ({ section, instructions, prototype, name, address }: BPFProgram) => html`<tr>
    <td>${visible(section)}</td>
    <td class="number">${grouped(instructions)}</td>
    <td>${link(prototype ?? name, placeAt(address))}</td>
  </tr>`;
  if (programs.length === 0) return nothing;
  return html`<h3>Programs</h3>
    <table>
      <tr><th>Section</th><th class="number">Instructions</th><th>Function</th></tr>
      ${programs.slice(0, LISTED).map(renderProgram)}
    </table>
    ${unlistedNotice(programs.length, "btf")}`;
}

function renderMaps(maps: BPFMap[] = []) {
  const renderMap = (map: BPFMap) => html`<tr>
    <td>${visible(map.name)}</td>
    <td>${map.type}${map.pinned ? ", pinned" : nothing}</td>
    <td class="number">${grouped(map.maxEntries)}</td>
    <td>${visible(map.key ?? counted(map.keySize, "byte"))}</td>
    <td>${visible(map.value ?? counted(map.valueSize, "byte"))}</td>
  </tr>`;
  if (maps.length === 0) return nothing;
  return html`<h3>Maps</h3>
    <table>
      <tr><th>Name</th><th>Type</th><th class="number">Entries</th><th>Key</th><th>Value</th></tr>
      ${maps.slice(0, LISTED).map(renderMap)}
    </table>
    ${unlistedNotice(maps.length, "btf")}`;
}

/** The types of a file's BTF, beside one of them, or beside the programs and maps of a BPF object. */
@customElement("ew-btf")
export class BTFTypes extends ViewElement<"btf"> {
  /** What came of the last download: its problems, or its failure. */
  @state() private outcome: unknown = nothing;

  #list = new Listing<BTFRequest, BTFType>(this, {
    noun: "type",
    columns: [
      { title: "ID", text: ({ id }) => `${id}`, width: "fit", look: "number" },
      { title: "Kind", text: ({ kind }) => kind, width: "fit", look: "quiet" },
      { title: "Type", text: ({ name, declaration }) => name || (declaration ?? ""), look: "name" },
    ],
    query: () => ({ contains: this.place.contains?.trim(), kind: this.place.kind, declarations: true }),
    fetch: async (params, signal) => this.#ask(params, signal),
  });

  #sheet = new Task(this, {
    args: () => [rowNumber(this.place.type)] as const,
    task: async ([id], { signal }) => {
      const { rows, types, baseTypes, programs, maps, fromDWARF } = await this.#ask(
        { id, limit: 1, declarations: true },
        signal,
      );
      if (id && rows[0]) return renderType(rows[0], !fromDWARF);
      const base = baseTypes ? `, after the kernel's ${grouped(baseTypes)}` : "";
      return html`<p>${counted(types, "type")}${base}. Choose one to see it.</p>
        ${renderPrograms(programs)} ${renderMaps(maps)}`;
    },
  });

  async #ask(params: BTFRequest, signal: AbortSignal) {
    return this.subject.call("btf", { ...params, base: await this.subject.baseIn() }, signal);
  }

  async #download(make: (base: number | undefined) => Promise<string[] | undefined>) {
    try {
      this.outcome = problemsNotice(await make(await this.subject.baseIn()));
    } catch (error) {
      this.outcome = failureNotice(error);
    }
  }

  #saveHeader = () =>
    this.#download(async (base) => {
      save(await this.subject.render("btf", { base }, "c"), "vmlinux.h");
      return undefined;
    });

  #saveEncoded = () =>
    this.#download(async (base) => {
      const { file, report } = await this.subject.produce("encodedBTF", { base });
      save(file, `${this.subject.fileName}.btf`);
      return report.problems;
    });

  #onChoose({ detail: { row, index, cause } }: CustomEvent<Choice<BTFType>>) {
    if (cause) this.amend({ type: `${row.id}`, row: `${index}` }, cause === "click");
  }

  protected override render() {
    const { contains, kind, row, type } = this.place;
    const { btf, kernels } = this.subject;
    const attach = (files: File[]) => this.workspace.attach(files);
    const isAlone = btf?.isModule && kernels.length === 0;
    const well = isAlone
      ? fileWell("A module's BTF refers to its kernel's types. Drop the kernel here.", "Choose the kernel", attach)
      : nothing;
    const encode = btf?.hasDWARF
      ? html`<button @click=${this.#saveEncoded}>Download BTF made from the DWARF</button>`
      : nothing;
    // Only a module with a distilled base can be read without its kernel.
    if (isAlone && this.#sheet.status === TaskStatus.ERROR) {
      return html`<section class="sheet">${well}<div class="actions">${encode}</div>${this.outcome}</section>`;
    }
    return html`
      <section class="column side" aria-label="BTF types" @choose=${this.#onChoose}>
        <div class="toolbar">
          ${searchBox("Name", "Part of a name", contains, (contains) => this.amend({ contains, row: undefined }))}
          ${menu("Kind", KINDS, kind, (kind) => this.amend({ kind, row: undefined }))}
        </div>
        <div class="column">${this.#list.render(rowNumber(row) ?? -1)}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <section class="sheet" aria-label="The chosen type" tabindex="0">
        <div class="actions">
          ${type ? html`<button @click=${() => this.step({ type: undefined, row: undefined })}>Summary</button>` : nothing}
          <button @click=${this.#saveHeader}>Download vmlinux.h</button>
          ${encode}
        </div>
        ${this.outcome}
        ${well}
        ${renderTask(this.#sheet, (sheet) => sheet)}
      </section>
    `;
  }
}
