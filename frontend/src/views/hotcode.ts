// The picture of where the hot code lies, before and after it is laid out.
import { html, svg } from "lit";
import type { HotCode } from "../../../jsbridge/src";
import { HEATS } from "../scene";
import { byteSize } from "../text";

const CELLS_ACROSS = 64;

function drawCells(label: string, heats: number[] | null) {
  const cells = heats ?? [];
  const square = (index: number) => `M${index % CELLS_ACROSS} ${Math.floor(index / CELLS_ACROSS)}h.86v.86h-.86z`;
  const path = (wanted: number) => cells.map((heat, index) => (heat === wanted ? square(index) : "")).join("");
  return html`<p class="quiet">${label}</p>
    <svg role="img" aria-label="${label}: ${cells.filter(Boolean).length} of ${cells.length} cells ran"
      viewBox="0 0 ${CELLS_ACROSS} ${Math.ceil(cells.length / CELLS_ACROSS)}">
      ${[0, ...HEATS].map((heat) => svg`<path data-heat=${heat} d=${path(heat)} />`)}
    </svg>`;
}

export function renderHotCode({ cellSize, before, after, added }: HotCode) {
  return html`<figure class="hot-code">
    <div class="pair">
      <div><h3>Before</h3>${drawCells("The code", before)}</div>
      <div><h3>After</h3>${drawCells("The new hot code", added)}${drawCells("The old code", after)}</div>
    </div>
    <figcaption class="key quiet">
      <span>A cell is ${byteSize(cellSize)}, in the order of addresses.</span>
      <span>Never ran ${[0, ...HEATS].map((heat) => html`<span class="swatch" data-heat=${heat}></span>`)} hottest</span>
    </figcaption>
  </figure>`;
}
