// Draws the part of a graph that is in view. The core has already laid it out.
import { nothing, svg } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { CFG, CFGBlock, CFGEdge, CFGMetrics } from "../../jsbridge/src";
import { type Box, overlap } from "./camera";
import { visible } from "./text";

/** Below this scale text cannot be read, and blocks are plain boxes. */
const READABLE_SCALE = 0.4;

/** The looks of edges, each with its name in the legend. */
export const EDGE_NAMES = {
  taken: "taken",
  untaken: "not taken",
  plain: "always",
  case: "jump table",
  goto: "computed goto",
  exception: "exception",
};

export type Look = keyof typeof EDGE_NAMES;

export interface Wire {
  edge: CFGEdge;
  look: Look;
  box: Box;
  path: string;
}

function lookOf({ kind, conditional }: CFGEdge): Look {
  if (kind === "case" || kind === "goto" || kind === "exception" || kind === "taken") return kind;
  return conditional ? "untaken" : "plain";
}

function wireOf(edge: CFGEdge): Wire {
  const points = edge.points ?? [];
  const xs = points.filter((_, i) => i % 2 === 0);
  const ys = points.filter((_, i) => i % 2 === 1);
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  const arrowhead = "m-3.5 -7l3.5 6l3.5 -6";
  const box = { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
  return { edge, look: lookOf(edge), box, path: `M${points.join(" ")}${arrowhead}` };
}

export class Scene {
  readonly blocks: CFGBlock[];
  readonly wires: Wire[];
  /** The looks that occur. */
  readonly looks: Look[];
  #metrics: CFGMetrics;

  constructor(cfg: CFG) {
    this.blocks = cfg.blocks ?? [];
    this.wires = (cfg.edges ?? []).map(wireOf);
    this.looks = (Object.keys(EDGE_NAMES) as Look[]).filter((look) => this.wires.some((wire) => wire.look === look));
    this.#metrics = cfg.metrics;
  }

  /** The index in `lines` of the line at a height. */
  lineAt(block: CFGBlock, y: number): number {
    return Math.floor((y - block.y - this.#metrics.padding) / this.#metrics.lineHeight) - 1;
  }

  lineBox(block: CFGBlock, line: number): Box {
    const { lineHeight: height, padding } = this.#metrics;
    return { x: block.x, y: block.y + padding + (line + 1) * height, width: block.width, height };
  }

  draw(view: Box, scale: number, chosen: number | undefined, chosenLine: number | undefined) {
    const blocks = this.blocks.filter((block) => overlap(block, view));
    const wires = this.wires.filter((wire) => overlap(wire.box, view));
    const near = wires.filter(({ edge }) => edge.from === chosen || edge.to === chosen);
    const chosenBlock = this.blocks[chosen ?? -1];
    const readable = scale >= READABLE_SCALE;
    return svg`
      <g class=${readable ? nothing : "distant"}>
        <g stroke-width=${Math.max(1.2, 0.5 / scale)}>${this.#drawWires(wires)}</g>
        <g stroke-width=${Math.max(2.6, 1.5 / scale)}>${this.#drawWires(near)}</g>
        <path class="blocks" d=${blocks.map(outline).join("")} />
        ${drawHeat(blocks)}
        ${
          chosenBlock && chosenLine !== undefined
            ? svg`<path class="marked"
          d=${outline(this.lineBox(chosenBlock, chosenLine))} />`
            : nothing
        }
      </g>
      <g font-size=${this.#metrics.fontSize}>
        ${repeat(
          readable ? blocks : [],
          (block) => block,
          (block) => this.#drawText(block, view),
        )}
      </g>
      ${chosenBlock ? svg`<path class="chosen" d=${outline(chosenBlock)} />` : nothing}
    `;
  }

  /** One path for each look: thousands of elements would make a large graph slow to pan. */
  #drawWires(wires: Wire[]) {
    const path = (look: Look) => wires.map((wire) => (wire.look === look ? wire.path : "")).join("");
    return this.looks.map((look) => svg`<path class="edge ${look}" d=${path(look)} />`);
  }

  /** Lines are culled too, since one block can have a hundred thousand. */
  #drawText(block: CFGBlock, view: Box) {
    const { lineHeight, padding } = this.#metrics;
    const lines = block.lines ?? [];
    const top = block.y + padding;
    const count = 1 + lines.length + (block.exit ? 1 : 0);
    const first = Math.max(0, Math.floor((view.y - top) / lineHeight));
    const end = Math.min(count, Math.ceil((view.y + view.height - top) / lineHeight));
    const rows = Array.from({ length: end - first }, (_, i) => first + i);
    const draw = (row: number) => {
      const part = row === 0 ? "title" : row > lines.length ? "exit" : "line";
      const text = { title: block.title, line: lines[row - 1], exit: block.exit }[part];
      const { remark, signed, wrong } = block.marks?.[row - 1] ?? {};
      return svg`
        ${signed || wrong ? svg`<path class=${wrong ? "wrong" : "signed"} d=${outline(this.lineBox(block, row - 1))} />` : nothing}
        <text class=${remark ? `remark${wrong ? " error" : ""}` : part} x=${block.x + padding}
          y=${top + (row + 0.75) * lineHeight}>${visible(text)}</text>`;
    };
    return repeat(rows, (row) => row, draw);
  }
}

export const HEATS = [1, 2, 3, 4, 5];

export function drawHeat(blocks: CFGBlock[]) {
  const path = (heat: number) => blocks.map((block) => (block.heat === heat ? outline(block) : "")).join("");
  return HEATS.map((heat) => svg`<path data-heat=${heat} d=${path(heat)} />`);
}

export function outline({ x, y, width, height }: Box): string {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}
