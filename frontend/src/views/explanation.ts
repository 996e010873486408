import { html, nothing } from "lit";
import type { Explanation, Relocation } from "../../../jsbridge/src";
import { sentence, visible } from "../text";

function fact(title: string, value: string | null | undefined, look = "mono") {
  return value ? html`<dt>${title}</dt><dd class=${look}>${visible(value)}</dd>` : nothing;
}

function withAddress(name: string, address: string | null): string {
  return address && address !== name ? `${name}, at ${address}` : name;
}

function spaced(bytes: string | null | undefined): string | undefined {
  return bytes?.replace(/\w\w(?=\w)/g, "$& ");
}

/** What a relocation is, which its row already tells, and how it is worked out, which arrives later. */
export function renderExplanation(r: Relocation, x: Explanation | undefined) {
  const word = x?.relr;
  return html`
    <dl class="facts">
      ${fact("Entry", `${r.table}[${r.index}]: ${r.type} (${r.kind}, ${r.format})`)}
      ${fact("Place", withAddress(r.place, r.address))}
      ${fact("Symbol", r.symbol + (r.version ?? ""))}
      ${fact("Addend", r.addend)}
      ${fact("Target", withAddress(r.target, r.targetAddress))}
      ${fact("There", x?.holder)}
      ${fact("Packed in", word && `word ${word.index}, ${word.value}${word.bit ? `, bit ${word.bit}` : ""}`)}
    </dl>
    <dl class="facts">
      ${fact("Formula", x?.formula)}
      ${x?.terms?.map(
        ({ letter, value, meaning }) =>
          html`<dt class="mono term">${letter}</dt><dd><code>${value}</code> <span class="quiet">${visible(meaning)}</span></dd>`,
      )}
      ${fact("Value", x?.worked)}
      ${fact("Field", x?.field, "")}
      ${fact("Stored", spaced(x?.before))}
      ${fact("Computed", spaced(x?.after))}
      ${x?.remarks?.map((remark) => fact("Note", sentence(remark), ""))}
    </dl>
  `;
}
