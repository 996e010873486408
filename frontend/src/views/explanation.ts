import { html, nothing } from "lit";
import type { Explanation, PackedWord, Relocation } from "../../../jsbridge/src";
import { link } from "../element";
import { placeAt, type Target } from "../place";
import { sentence } from "../prose";
import { spaced, visible } from "../text";
import { fact, proseFact } from "./facts";

function withAddress(name: string, address: string | null): string {
  return address && address !== name ? `${name}, at ${address}` : name;
}

const hasSymbol = ({ symbol }: Relocation) => symbol && !symbol.startsWith("<bad ");

export function symbolOf(r: Relocation): Target | undefined {
  return hasSymbol(r) ? { locate: { table: r.table, row: r.index, part: "symbol" } } : undefined;
}

/** The core knows which section a target is in, where its address does not tell or it has none. */
export function targetOf(r: Relocation): Target | undefined {
  return r.targetAddress || hasSymbol(r) ? { locate: { table: r.table, row: r.index, part: "target" } } : undefined;
}

/** What a relocation is, which its row already tells, and how it is worked out, which arrives later. */
export function renderExplanation(r: Relocation, x: Explanation | undefined) {
  return html`
    <dl class="facts">
      ${fact("Entry", `${r.table}[${r.index}]: ${r.type} (${r.kind}, ${r.format})`)}
      ${fact("Place", withAddress(r.place, r.address), placeAt(r.address))}
      ${fact("Symbol", r.symbol + (r.version ?? ""), symbolOf(r))}
      ${fact("Addend", r.addend)}
      ${fact("Target", withAddress(r.target, r.targetAddress), targetOf(r))}
      ${fact("There", x?.holder)}
    </dl>
    <dl class="facts">
      ${fact("Formula", x?.formula)}
      ${x?.terms?.map(
        ({ letter, value, meaning }) =>
          html`<dt class="mono term">${letter}</dt><dd><code>${value}</code> <span class="quiet">${visible(meaning)}</span></dd>`,
      )}
      ${fact("Value", x?.worked)}
      ${proseFact("Field", x?.field)}
      ${fact("Stored", spaced(x?.before))}
      ${fact("Computed", spaced(x?.after))}
      ${x?.remarks?.map((remark) => html`<dt>Note</dt><dd>${sentence(remark)}</dd>`)}
    </dl>
  `;
}

/** A word of a RELR table, bit by bit, beside the slots that its set bits stand for. */
export function renderPackedWord({ index, value, bits, slots }: PackedWord, chosenRow: number) {
  const slotOf = new Map(slots?.map(({ bit, relocation }) => [bit, relocation]));
  const drawBit = (_: unknown, bit: number) => {
    const slot = slotOf.get(bit);
    const look = bit === 0 ? "marker" : slot?.index === chosenRow ? "set current" : slot ? "set" : "";
    const meaning = bit === 0 ? "marks the word as a bitmap" : (slot?.address ?? "no relocation");
    return html`<span class=${look} title="Bit ${bit}: ${visible(meaning)}">${bit === 0 || slot ? 1 : 0}</span>`;
  };
  return html`<section class="packed" aria-label="Its RELR word">
    <h2>Word ${index} is ${bits ? "the bitmap" : "the address"} <code>${value}</code></h2>
    <div>
      ${
        bits
          ? html`<div class="bitmap" role="img"
        aria-label="The bits, the lowest first">${Array.from({ length: bits }, drawBit)}</div>`
          : nothing
      }
      <ul>
        ${[...slotOf].map(
          ([bit, r]) =>
            html`<li class=${r?.index === chosenRow ? "current" : ""}>
              <span class="quiet">${bits ? `bit ${bit}` : "slot"}</span> ${link(r?.address, placeAt(r?.address))} →
              ${link(r?.target, placeAt(r?.targetAddress))}
            </li>`,
        )}
      </ul>
    </div>
  </section>`;
}
