import "./grid.css";
import "./pictures.css";
import "./views.css";
import "./workbench.css";
import "./goto";
import "./views/bytes";
import "./views/code";
import "./views/compare";
import "./views/dwarf";
import "./views/findings";
import "./views/members";
import "./views/overview";
import "./views/relocations";
import "./views/rewrite";
import "./views/sections";
import "./views/symbols";
import "./views/types";
import { nothing } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { html, unsafeStatic } from "lit/static-html.js";
import type { Spot } from "../../jsbridge/src";
import type { Destination, Target, View } from "./destination";
import { type Move, PageElement, Watcher } from "./element";
import { failureNotice } from "./notices";
import type { Subject } from "./subject";
import { OwnTrail, type Trail } from "./trail";
import { tally } from "./verdict";

/** Each is the element `ew-` and its key. */
const TITLES: Record<View, string> = {
  members: "Members",
  overview: "Overview",
  findings: "Findings",
  relocations: "Relocations",
  code: "Code",
  dwarf: "DWARF",
  types: "Types",
  sections: "Sections",
  symbols: "Symbols",
  bytes: "Bytes",
  compare: "Compare",
  rewrite: "Rewrite",
};

/** The views of one subject, as tabs. A view is made when it is first shown, and then keeps its state. */
@customElement("ew-workbench")
export class Workbench extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;
  @property({ attribute: false }) initial: Target | undefined;
  @property({ attribute: false }) trail: Trail = new OwnTrail();

  @state() private current!: View;
  @state() private visited: Partial<Record<View, Destination>> = {};
  /** Why the last link led nowhere. */
  @state() private failure: unknown;

  @query("ew-goto") private goTo!: HTMLElement | null;

  /** Counts moves, so that a slow look-up cannot undo a later one. */
  #moves = 0;

  constructor() {
    super();
    new Watcher(this);
    this.addEventListener("keydown", (event) => {
      if (event.key !== "/" || (event.target as Element).matches("input, select")) return;
      event.preventDefault();
      this.goTo?.focus();
    });
  }

  get #views(): View[] {
    return this.subject.opened.needsMember ? ["members", "findings"] : (Object.keys(TITLES).slice(1) as View[]);
  }

  override connectedCallback() {
    super.connectedCallback();
    this.followTrail();
    if (this.initial) this.go(this.initial);
  }

  protected override firstUpdated() {
    this.#focusTab();
  }

  /** Shows the trail's current place, after something else has changed that. */
  followTrail() {
    const { current } = this.trail;
    this.#show(current && this.#views.includes(current.view) ? current : { view: this.#views[0] ?? "overview" }, false);
    if (document.activeElement?.role === "tab") this.#focusTab();
  }

  async go(target: Target) {
    const move = ++this.#moves;
    try {
      const destination =
        "at" in target ? this.#destinationOf(await this.subject.call("locate", { at: target.at }), target) : target;
      if (move !== this.#moves) return;
      this.#show(destination, true);
      await this.updateComplete;
      // The link that had the focus may now be hidden or gone.
      if (!this.querySelector(`#view-${this.current}`)?.contains(document.activeElement)) this.#focusTab();
    } catch (error) {
      if (move === this.#moves) this.failure = error;
    }
  }

  #destinationOf(
    { kind, address, section, offset }: Spot,
    { at, overlay }: { at: string; overlay?: string },
  ): Destination {
    switch (kind) {
      case "code": {
        const manner = { ...this.visited.code, ...(overlay !== undefined && { overlay, mode: "" }) };
        return { ...manner, view: "code", function: address, address };
      }
      case "die":
        return { view: "dwarf", die: address };
      case "symbol":
        return { view: "symbols", name: at.trim() };
      default:
        return { view: "bytes", section, offset };
    }
  }

  #show(destination: Destination, isStep: boolean) {
    this.#moves++;
    this.failure = undefined;
    this.current = destination.view;
    this.visited = { ...this.visited, [destination.view]: destination };
    this.trail.record(destination, isStep);
  }

  #onMove(view: View, { place, isStep }: Move) {
    const destination = { ...place, view } as Destination;
    if (view === this.current) this.#show(destination, isStep);
    else this.visited = { ...this.visited, [view]: destination };
  }

  #showTab(view: View) {
    if (view !== this.current) this.#show(this.visited[view] ?? { view }, true);
  }

  #focusTab() {
    this.querySelector<HTMLElement>(`#tab-${this.current}`)?.focus();
  }

  #onTabKey({ key, altKey }: KeyboardEvent) {
    const views = this.#views;
    const at = views.indexOf(this.current);
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
    const view = index !== undefined && views.at(index % views.length);
    if (!view || altKey) return;
    this.#showTab(view);
    this.#focusTab();
  }

  protected override render() {
    const { subject, demangle, failure } = this;
    return html`
      <div class="navigation">
        <div role="tablist" aria-label="Views" @keydown=${this.#onTabKey}>${this.#views.map(this.#renderTab)}</div>
        <div class="ways" @go=${this.#onGo}>
          ${this.#renderWalk(-1, "Back", "←")}${this.#renderWalk(1, "Forward", "→")}
          ${subject.opened.needsMember ? nothing : html`<ew-goto .subject=${subject} .demangle=${demangle}></ew-goto>`}
        </div>
      </div>
      ${failure ? failureNotice(failure) : nothing} ${this.#views.map(this.#renderPanel)}
    `;
  }

  #onGo = ({ detail }: CustomEvent<Target>) => this.go(detail);

  /** A browser has buttons of its own for its own history. */
  #renderWalk(steps: number, name: string, arrow: string) {
    const { trail } = this;
    if (!(trail instanceof OwnTrail)) return nothing;
    const walk = () => {
      trail.walk(steps);
      this.followTrail();
    };
    return html`<button aria-label=${name} title=${name} ?disabled=${!trail.canWalk(steps)} @click=${walk}>${arrow}</button>`;
  }

  #renderTab = (view: View) =>
    html`<button
      role="tab"
      id="tab-${view}"
      aria-controls="view-${view}"
      aria-selected=${view === this.current}
      tabindex=${view === this.current ? 0 : -1}
      @click=${() => this.#showTab(view)}
    >
      ${TITLES[view]}${view === "findings" ? tally(this.subject.verdict) : nothing}
    </button>`;

  #renderPanel = (view: View) => {
    const tag = unsafeStatic(`ew-${view}`);
    const place = this.visited[view];
    return html`<div
      role="tabpanel"
      id="view-${view}"
      aria-labelledby="tab-${view}"
      ?hidden=${view !== this.current}
      @go=${this.#onGo}
      @move=${({ detail }: CustomEvent<Move>) => this.#onMove(view, detail)}
    >
      ${place ? html`<${tag} class="view" .subject=${this.subject} .demangle=${this.demangle} .place=${place}></${tag}>` : nothing}
    </div>`;
  };
}
