import { html, LitElement, type ReactiveController } from "lit";
import { property } from "lit/decorators.js";
import type { Choice } from "./grid";
import type { Places, Target, View } from "./place";
import type { Subject } from "./subject";
import { visible } from "./text";
import type { Workspace } from "./workspace";

/** An element without a shadow root: one style sheet serves the page, and ARIA references cross elements. */
export class PageElement extends LitElement {
  protected override createRenderRoot() {
    return this;
  }

  protected emit<Detail>(type: string, detail?: Detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }
}

/** Shows text from a file, as a button that emits `go` if there is a target. */
export function link(text: string | null | undefined, target: Target | undefined, font = "mono") {
  const go = ({ currentTarget }: Event) =>
    currentTarget?.dispatchEvent(new CustomEvent("go", { detail: { ...target }, bubbles: true }));
  return target
    ? html`<button class="link ${font}" @click=${go}>${visible(text ?? "")}</button>`
    : html`<code>${visible(text ?? "")}</code>`;
}

/** The detail of a `move` event. */
export interface Move {
  place: Places[View];
  /** Whether Back should undo it. */
  isStep: boolean;
}

/**
 * A view draws its place in a subject, and emits `move` when the user changes that. For a link that leads
 * out of it, it emits `go` with a `Target`.
 */
export class ViewElement<V extends View> extends PageElement {
  /** Only a view that takes files in needs it. */
  @property({ attribute: false }) workspace!: Workspace;
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;
  @property({ attribute: false }) place: Places[V] = {};

  constructor() {
    super();
    new Watcher(this, () => this.subject);
  }

  /** Changes part of the place, as typing or an arrow key does. */
  protected amend(part: Places[V], isStep = false) {
    const before: Record<string, string | undefined> = this.place;
    if (Object.entries(part).every(([key, value]) => (value || "") === (before[key] ?? ""))) return;
    this.place = { ...this.place, ...part };
    this.emit<Move>("move", { place: this.place, isStep });
  }

  /** Changes part of the place, as a click does. */
  protected step(part: Places[V]) {
    this.amend(part, true);
  }

  /** Keeps the row that the user has chosen, in a view whose place has a `row`. */
  protected keepRow({ detail: { index, cause } }: CustomEvent<Choice<unknown>>) {
    if (cause) this.amend({ row: `${index}` } as Places[V]);
  }
}

/** Draws an element again whenever something emits `change`. */
export class Watcher implements ReactiveController {
  #watched: EventTarget | undefined;

  constructor(
    private readonly host: LitElement,
    private readonly target: () => EventTarget,
  ) {
    host.addController(this);
  }

  #redraw = () => this.host.requestUpdate();

  hostUpdate() {
    if (this.#watched === this.target()) return;
    this.hostDisconnected();
    this.#watched = this.target();
    this.#watched.addEventListener("change", this.#redraw);
  }

  hostDisconnected() {
    this.#watched?.removeEventListener("change", this.#redraw);
    this.#watched = undefined;
  }
}
