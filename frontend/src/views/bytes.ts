import { Task } from "@lit/task";
import { html, nothing, type PropertyValues } from "lit";
import { customElement } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import type { ByteRow, BytesRequest, Section } from "../../../jsbridge/src";
import type { Column } from "../column";
import { menu, type Options, searchBox } from "../controls";
import { link, ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { problemsNotice } from "../notices";
import { placeAt } from "../place";
import { byteSize, spaced } from "../text";
import { labelOf } from "./sections";

const ROW_BYTES = 16;

function asText({ bytes }: ByteRow): string {
  return (bytes ?? "").replace(/../g, (digits) => {
    const code = Number.parseInt(digits, 16);
    return code >= 0x20 && code < 0x7f ? String.fromCharCode(code) : "·";
  });
}

function columnsMarking(offset: number): Column<ByteRow>[] {
  const mark = (stride: number, width: number) => (row: ByteRow) => {
    const at = offset - Number(row.offset);
    return at >= 0 && at < ROW_BYTES ? ([at * stride, at * stride + width] as [number, number]) : undefined;
  };
  return [
    { title: "Offset", text: (row) => row.offset, width: "fit", look: "number" },
    { title: "Bytes", text: (row) => spaced(row.bytes), width: 3 * ROW_BYTES, mark: mark(3, 2) },
    { title: "Text", text: asText, width: ROW_BYTES + 1, look: "quiet", mark: mark(1, 1) },
    { title: "Address", text: (row) => row.address, width: "fit", optional: true, link: (row) => placeAt(row.address) },
    { title: "Place", text: (row) => row.place, look: "quiet", link: (row) => placeAt(row.address ?? row.place) },
  ];
}

/** The file or one section, in hexadecimal. */
@customElement("ew-bytes")
export class Bytes extends ViewElement<"bytes"> {
  #columns: Column<ByteRow>[] = [];

  #list = new Listing<BytesRequest, ByteRow>(this, {
    noun: "row",
    columns: [],
    query: () => ({ section: this.place.section, demangle: this.demangle }),
    fetch: (params, signal) => this.subject.call("bytes", params, signal),
  });

  #info = new Task(this, { args: () => [], task: () => this.subject.info() });

  /** NaN if there is none, or if it is no number. */
  get #offset(): number {
    return Number(`0x${this.place.offset?.trim().replace(/^0x/i, "")}`);
  }

  protected override willUpdate(changed: PropertyValues) {
    if (changed.has("place")) this.#columns = columnsMarking(this.#offset);
  }

  protected override render() {
    const { section, offset } = this.place;
    const row = Math.floor(this.#offset / ROW_BYTES);
    const isShown = row < (this.#list.rows?.total ?? Infinity);
    const sections = this.#info.value?.sections ?? undefined;
    const options = (): Options =>
      (sections ?? []).filter(({ index }) => index > 0).map((one) => [labelOf(one), labelOf(one)]);
    const show = (section: string) => this.step({ section, offset: undefined });
    const empty = sections?.find((one) => labelOf(one) === section && one.type.endsWith("NOBITS"));
    const isOutside = offset?.trim() && !isShown && this.#list.rows?.total;
    return html`
      <div class="toolbar">
        ${guard([sections, section], () => menu("Section", [["", "The whole file"], ...options()], section, show))}
        ${searchBox("Offset", "A hexadecimal offset in what is shown", offset, (offset) => this.amend({ offset }))}
        ${empty ? nothing : this.#list.renderCount()}
      </div>
      ${problemsNotice(isOutside ? [`${offset} is not a hexadecimal offset within ${section || "the file"}`] : [])}
      <div class="column" @choose=${this.#onChoose}>
        ${empty ? renderEmpty(empty) : this.#list.render(isShown ? row : -1, this.#columns)}
      </div>
    `;
  }

  #onChoose({ detail: { row, index, cause } }: CustomEvent<Choice<ByteRow>>) {
    if (cause && index !== Math.floor(this.#offset / ROW_BYTES)) this.amend({ offset: row.offset });
  }
}

function renderEmpty(section: Section) {
  return html`<p class="placeholder">
    The section ${link(labelOf(section), { view: "sections", row: `${section.index}` })} has no bytes in the file.
    Its size in memory is ${byteSize(Number(section.size))}.
  </p>`;
}
