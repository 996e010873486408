import "./grid.css";
import "./pictures.css";
import "./views.css";
import "./workbench.css";
import "./goto";
import { nothing } from "lit";
import { customElement, property, query } from "lit/decorators.js";
import { html, unsafeStatic } from "lit/static-html.js";
import { type Move, PageElement, Watcher } from "./element";
import type { Destination, Target, View } from "./place";
import { renderRemark } from "./remark";
import type { Subject } from "./subject";
import { TABS, viewsOf } from "./tabs";
import { OwnTrail } from "./trail";
import { tally } from "./verdict";
import type { Workspace } from "./workspace";

/** The views of one subject, as tabs. A view is made when it is first shown, and then stays. */
@customElement("ew-workbench")
export class Workbench extends PageElement {
  @property({ attribute: false }) workspace!: Workspace;
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;

  @query("ew-goto") private goTo!: HTMLElement | null;

  /** The places of the views that have been shown without one. Each must stay the same object. */
  #defaults: Partial<Record<View, Destination>> = {};
  #drawn: View | undefined;

  constructor() {
    super();
    new Watcher(this, () => this.workspace);
    this.addEventListener("go", (event) => this.#go(event as CustomEvent<Target>));
    this.addEventListener("keydown", (event) => {
      if (event.key !== "/" || (event.target as Element).matches("input, select, textarea")) return;
      event.preventDefault();
      this.goTo?.focus();
    });
  }

  get #current(): View {
    const views = viewsOf(this.subject);
    return views.find((view) => view === this.workspace.place.destination?.view) ?? views[0] ?? "findings";
  }

  protected override shouldUpdate() {
    return this.workspace.subject === this.subject;
  }

  protected override willUpdate() {
    const view = this.#current;
    this.#defaults[view] ??= { view };
  }

  protected override updated() {
    if (this.#drawn !== this.#current) this.#focusTab();
    this.#drawn = this.#current;
  }

  async #go(event: CustomEvent<Target>) {
    event.stopPropagation();
    await this.workspace.go(event.detail);
    await this.updateComplete;
    // The link that had the focus may now be hidden or gone.
    if (!this.querySelector(`#view-${this.#current}`)?.contains(document.activeElement)) this.#focusTab();
  }

  #showTab(view: View) {
    if (view !== this.#current) this.workspace.move(this.workspace.visited[view] ?? { view }, true, true);
  }

  #focusTab() {
    this.querySelector<HTMLElement>(`#tab-${this.#current}`)?.focus();
  }

  #onTabKey({ key, altKey }: KeyboardEvent) {
    const views = viewsOf(this.subject);
    const at = views.indexOf(this.#current);
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
    const view = index !== undefined && views.at(index % views.length);
    if (view && !altKey) this.#showTab(view);
  }

  protected override render() {
    const { subject, demangle } = this;
    const views = viewsOf(subject);
    return html`
      <div class="navigation">
        <div role="tablist" aria-label="Views" @keydown=${this.#onTabKey}>${views.map(this.#renderTab)}</div>
        <div class="ways">
          ${this.#renderWalk(-1, "Back", "←")}${this.#renderWalk(1, "Forward", "→")}
          ${views.includes("symbols") ? html`<ew-goto .subject=${subject} .demangle=${demangle}></ew-goto>` : nothing}
        </div>
      </div>
      ${renderRemark(this.workspace)} ${views.map(this.#renderPanel)}
    `;
  }

  /** A browser has buttons of its own for its own history. */
  #renderWalk(steps: number, name: string, arrow: string) {
    const { trail } = this.workspace;
    if (!(trail instanceof OwnTrail)) return nothing;
    const walk = () => {
      trail.walk(steps);
      this.workspace.follow();
    };
    return html`<button aria-label=${name} title=${name} ?disabled=${!trail.canWalk(steps)} @click=${walk}>${arrow}</button>`;
  }

  #renderTab = (view: View) =>
    html`<button
      role="tab"
      id="tab-${view}"
      aria-controls="view-${view}"
      aria-selected=${view === this.#current}
      tabindex=${view === this.#current ? 0 : -1}
      @click=${() => this.#showTab(view)}
    >
      ${TABS[view].title}${view === "findings" ? tally(this.subject) : nothing}
    </button>`;

  #renderPanel = (view: View) => {
    const { workspace, subject, demangle } = this;
    const tag = unsafeStatic(`ew-${view}`);
    const isShown = view === this.#current;
    const isNamed = !isShown || workspace.place.destination?.view === view;
    const place = (isNamed && workspace.visited[view]) || this.#defaults[view];
    const move = ({ detail }: CustomEvent<Move>) =>
      workspace.move({ ...detail.place, view } as Destination, isShown, detail.isStep);
    return html`<div role="tabpanel" id="view-${view}" aria-labelledby="tab-${view}" ?hidden=${!isShown} @move=${move}>
      ${
        place
          ? html`<${tag} class="view" .workspace=${workspace} .subject=${subject} .demangle=${demangle}
        .place=${place}></${tag}>`
          : nothing
      }
    </div>`;
  };
}
