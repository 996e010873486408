import "./graph.css";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import type { CFG, CFGBlock, CFGEdge } from "../../jsbridge/src";
import { Camera, overlap } from "./camera";
import { searchBox } from "./controls";
import { PageElement } from "./element";
import { renderMinimap } from "./minimap";
import { LISTED } from "./notices";
import { EDGE_NAMES, Scene, type Wire } from "./scene";
import { counted, grouped, visible } from "./text";

const KEY_PAN = 80;
const ZOOM_STEP = 1.3;
/** A press that moves less than this many pixels is a click. */
const CLICK_SLOP = 4;
/** A graph that fits at this scale opens whole; a larger one opens at its entry. */
const OPENING_SCALE = 0.7;
/** More edges than this go in a menu. */
const LISTED_EDGES = 4;
const SPOKEN_LINES = 100;

/** Addresses are `0x…` or `SECTION+0x…`. */
function parse(address: string | null) {
  return /^(.*)(0x[\da-f]+)$/s.exec(address ?? "") ?? [];
}

/** A line of an instruction starts with its address, less any section. */
function addressOfLine(block: CFGBlock, line: number): string | undefined {
  const digits = block.address && /^ *([\da-f]+) /.exec(block.lines?.[line] ?? "")?.[1];
  return digits ? `${parse(block.address)[1]}0x${digits}` : undefined;
}

function holds(block: CFGBlock, address: string): boolean {
  const [, section, start] = parse(block.address);
  const [, wantedSection, wanted] = parse(address);
  if (!start || !wanted || section !== wantedSection) return false;
  return BigInt(wanted) >= BigInt(start) && BigInt(wanted) < BigInt(start) + BigInt(block.size);
}

/** A block, by its index, and perhaps one instruction of it. */
export interface Selection {
  block?: number;
  address?: string;
}

/**
 * A control-flow graph to pan and zoom. Emits `select` with the `Selection` that the user has made,
 * and `instruction` with the address of one that the user wants to follow.
 */
@customElement("ew-graph")
export class Graph extends PageElement {
  @property({ attribute: false }) cfg!: CFG;
  /** An address whose block to choose, and whose line to mark. */
  @property({ attribute: false }) address: string | undefined;

  /** The block to choose, if there is no address. */
  @property({ attribute: false }) block: number | undefined;

  @state() private chosen: number | undefined;
  @state() private line: number | undefined;
  /** Narrows the menu of a block's many edges. */
  @state() private edgeFilter = "";

  @query(".stage") private stage!: HTMLElement;

  #scene!: Scene;
  #camera = new Camera();
  /** Whether the camera has been placed, which waits until the element has a size. */
  #placed = false;
  #press: { x: number; y: number; travel: number } | undefined;

  #resizing = new ResizeObserver(([entry]) => {
    if (!entry?.contentRect.width) return;
    this.#camera.resize(entry.contentRect);
    this.requestUpdate();
  });

  override disconnectedCallback() {
    super.disconnectedCallback();
    this.#resizing.disconnect();
  }

  protected override firstUpdated() {
    this.#resizing.observe(this.stage);
  }

  protected override willUpdate(changed: PropertyValues) {
    if (changed.has("cfg")) {
      this.#scene = new Scene(this.cfg);
      this.#camera.drawing = this.cfg;
    }
    if (changed.has("cfg") || changed.has("address") || changed.has("block")) {
      const { blocks } = this.#scene;
      const index = this.address ? blocks.findIndex((block) => holds(block, this.address ?? "")) : (this.block ?? -1);
      const block = blocks[index];
      const line =
        block?.lines?.findIndex((_, line) => this.address && addressOfLine(block, line) === this.address) ?? -1;
      const selection = { chosen: block && index, line: line < 0 ? undefined : line };
      // The camera stays where it is when the user's own selection comes back.
      if (changed.has("cfg") || selection.chosen !== this.chosen || (this.address && selection.line !== this.line)) {
        Object.assign(this, selection);
        this.#placed = false;
      }
    }
    if (!this.#placed && this.#camera.window.width > 0) this.#place();
  }

  #place() {
    this.#placed = true;
    this.#camera.fit();
    const block = this.#scene.blocks[this.chosen ?? 0];
    if (!block || this.#camera.scale >= OPENING_SCALE) return;
    this.#camera.scale = 0.85;
    this.#camera.centre(this.line ? this.#scene.lineBox(block, this.line) : block);
  }

  #choose(index: number | undefined, line?: number) {
    this.chosen = index;
    this.line = line;
    this.edgeFilter = "";
    const block = this.#scene.blocks[index ?? -1];
    this.emit<Selection>("select", { block: index, address: block && addressOfLine(block, line ?? -1) });
  }

  #follow() {
    const block = this.#scene.blocks[this.chosen ?? -1];
    const address = block && (addressOfLine(block, this.line ?? -1) ?? block.address);
    if (address) this.emit("instruction", address);
  }

  #move(change: (camera: Camera) => void) {
    change(this.#camera);
    this.requestUpdate();
  }

  #visit(index: number) {
    const block = this.#scene.blocks.at(index);
    if (!block) return;
    this.#choose(this.#scene.blocks.indexOf(block));
    this.#camera.scale = Math.max(this.#camera.scale, OPENING_SCALE);
    this.#move((camera) => camera.centre(block));
  }

  #onPointerDown(event: PointerEvent) {
    if (event.button !== 0) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    this.#press = { x: event.clientX, y: event.clientY, travel: 0 };
  }

  #onPointerMove({ clientX: x, clientY: y, buttons, isPrimary }: PointerEvent) {
    const press = this.#press;
    if (!press || buttons === 0 || !isPrimary) return;
    this.#press = { x, y, travel: press.travel + Math.hypot(x - press.x, y - press.y) };
    this.#move((camera) => camera.pan(press.x - x, press.y - y));
  }

  #onPointerUp({ offsetX, offsetY }: PointerEvent) {
    if (this.#press && this.#press.travel < CLICK_SLOP) {
      const { x, y, scale } = this.#camera;
      const point = { x: x + offsetX / scale, y: y + offsetY / scale, width: 0, height: 0 };
      const index = this.#scene.blocks.findIndex((block) => overlap(block, point));
      const block = this.#scene.blocks[index];
      const line = block ? this.#scene.lineAt(block, point.y) : -1;
      this.#choose(block && index, block && addressOfLine(block, line) ? line : undefined);
    }
    this.#press = undefined;
  }

  /** A pinch on a touchpad arrives as the wheel with Ctrl. */
  #onWheel(event: WheelEvent) {
    event.preventDefault();
    const { deltaX, deltaY, offsetX, offsetY } = event;
    const factor = Math.max(1 / ZOOM_STEP, Math.min(Math.exp(-deltaY / 100), ZOOM_STEP));
    if (event.ctrlKey || event.metaKey) this.#move((camera) => camera.zoom(factor, offsetX, offsetY));
    else if (event.shiftKey) this.#move((camera) => camera.pan(deltaX + deltaY, 0));
    else this.#move((camera) => camera.pan(deltaX, deltaY));
  }

  #keys: Record<string, (camera: Camera) => void> = {
    ArrowLeft: (camera) => camera.pan(-KEY_PAN, 0),
    ArrowRight: (camera) => camera.pan(KEY_PAN, 0),
    ArrowUp: (camera) => camera.pan(0, -KEY_PAN),
    ArrowDown: (camera) => camera.pan(0, KEY_PAN),
    "+": (camera) => camera.zoom(ZOOM_STEP),
    "=": (camera) => camera.zoom(ZOOM_STEP),
    "-": (camera) => camera.zoom(1 / ZOOM_STEP),
    "0": (camera) => camera.fit(),
    Enter: () => this.#follow(),
    Home: () => this.#visit(0),
    n: () => this.#visit((this.chosen ?? -1) + 1),
    p: () => this.#visit((this.chosen ?? 0) - 1),
  };

  #onKey(event: KeyboardEvent) {
    const action = this.#keys[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.#move(action);
  }

  protected override render() {
    const { x, y, scale, view } = this.#camera;
    const control = (key: string, text: string, name = text) =>
      html`<button aria-label=${name} title="${name} (${key})"
        @click=${() => this.#move((camera) => this.#keys[key]?.(camera))}>${text}</button>`;
    return html`
      <div
        class="stage"
        role="application"
        tabindex="0"
        aria-label="Control-flow graph. Arrows pan, plus and minus zoom, N and P go to the next and previous block."
        @keydown=${this.#onKey}
        @pointerdown=${this.#onPointerDown}
        @pointermove=${this.#onPointerMove}
        @pointerup=${this.#onPointerUp}
        @dblclick=${this.#follow}
        @wheel=${{ handleEvent: (event: WheelEvent) => this.#onWheel(event), passive: false }}
      >
        <svg aria-hidden="true">
          <g transform="scale(${scale}) translate(${-x} ${-y})">${this.#scene.draw(view, scale, this.chosen, this.line)}</g>
        </svg>
      </div>
      ${renderMinimap(this.#scene, this.#camera, () => this.requestUpdate())}
      <div class="controls">
        ${control("-", "−", "Zoom out")}${control("+", "+", "Zoom in")}${control("0", "Fit")}${control("Home", "Entry")}
      </div>
      <div class="caption" role="status">${this.#renderChosen() ?? this.#renderLegend()}</div>
    `;
  }

  #renderLegend() {
    return html`${this.#scene.looks.map((look) => html`<span class="legend ${look}">${EDGE_NAMES[look]}</span>`)}
      <span class="end hint">Ctrl and wheel zooms · a double click follows an instruction</span>`;
  }

  /** The edges of the chosen block, as links to follow; and its instructions, for a screen reader. */
  #renderChosen() {
    const block = this.#scene.blocks[this.chosen ?? -1];
    if (!block) return undefined;
    return html`<strong class="mono">${visible(block.title)}</strong>
      <span class="unseen">${visible(block.lines?.slice(0, SPOKEN_LINES).join("; "))}</span>
      ${this.#renderNeighbours("to")}${this.#renderNeighbours("from")}`;
  }

  #renderNeighbours(end: "from" | "to") {
    const { blocks, wires } = this.#scene;
    const found = wires.filter(({ edge }) => edge[end === "to" ? "from" : "to"] === this.chosen);
    if (found.length === 0) return nothing;
    const follow = (wire: Wire | undefined) => {
      if (wire) this.#visit(wire.edge[end]);
      this.stage.focus();
    };
    const name = ({ edge }: Wire) => visible(blocks[edge[end]]?.address ?? "dispatch");
    const kind = ({ edge, look }: Wire) => EDGE_NAMES[look] + (edge.entries ? `, entries ${edge.entries}` : "");
    const link = (wire: Wire) =>
      html`<button class="link mono ${wire.look}" title=${kind(wire)} @click=${() => follow(wire)}>${name(wire)}</button>`;
    if (found.length <= LISTED_EDGES) return html`<span>${end}</span>${found.map(link)}`;
    const choose = (event: Event, listed: Wire[]) => {
      const menu = event.target as HTMLSelectElement;
      follow(listed[menu.selectedIndex - 1]);
      menu.selectedIndex = 0;
    };
    const wanted = this.edgeFilter.trim().toLowerCase();
    const matching = found.filter((wire) => !wanted || leadsTo(wanted, wire.edge, blocks[wire.edge[end]]));
    const filter = (text: string) => {
      this.edgeFilter = text;
    };
    const menu = () => html`<span>${end}</span>
      ${searchBox(`Search edges ${end}`, "An entry's number, an address, or part of an instruction", this.edgeFilter, filter)}
      <select aria-label="Edges ${end}" @change=${(event: Event) => choose(event, matching)}>
        <option>${wanted ? `${grouped(matching.length)} of ` : ""}${counted(found.length, "block")}</option>
        ${matching.slice(0, LISTED).map((wire) => html`<option>${name(wire)}: ${kind(wire)}</option>`)}
        ${matching.length > LISTED ? html`<option disabled>and ${grouped(matching.length - LISTED)} more</option>` : nothing}
      </select>`;
    return guard([this.cfg, this.chosen, wanted], menu);
  }
}

/** A decimal number is an entry of the jump table, such as an opcode. Any other text is sought in the block. */
function leadsTo(wanted: string, { entries }: CFGEdge, block: CFGBlock | undefined): boolean {
  if (entries && /^\d+$/.test(wanted)) {
    const ranges = entries.split(",").map((range) => range.split("-").map(Number));
    return ranges.some(([first = 0, last = first]) => first <= Number(wanted) && Number(wanted) <= last);
  }
  return [block?.title ?? "", ...(block?.lines ?? [])].some((line) => line.toLowerCase().includes(wanted));
}
