import "./grid.css";
import "./views.css";
import "./views/code";
import "./views/findings";
import "./views/members";
import "./views/overview";
import "./views/relocations";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { Destination, View } from "./destination";
import { PageElement } from "./element";
import { failureNotice } from "./notices";
import type { Subject, Verdict } from "./subject";
import { tally } from "./verdict";

const TITLES: Record<View, string> = {
  members: "Members",
  overview: "Overview",
  findings: "Findings",
  relocations: "Relocations",
  code: "Code",
};

/** The views of one subject, as tabs. A view is made when it is first shown, and then keeps its state. */
@customElement("ew-workbench")
export class Workbench extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) verdict!: Verdict;
  @property({ attribute: false }) demangle = false;
  @property({ attribute: false }) initial: Destination | undefined;

  @state() private current!: View;
  @state() private visited: { [V in View]?: Destination & { view: V } } = {};

  #info = new Task(this, {
    args: () => [],
    task: () => (this.subject.opened.needsMember ? undefined : this.subject.call("info", {})),
  });

  get #views(): [View, ...View[]] {
    return this.subject.opened.needsMember ? ["members", "findings"] : ["overview", "findings", "relocations", "code"];
  }

  override connectedCallback() {
    super.connectedCallback();
    this.#go(this.initial ?? { view: this.#views[0] });
  }

  protected override firstUpdated() {
    this.#focusTab();
  }

  #go(destination: Destination) {
    this.current = destination.view;
    this.visited = { ...this.visited, [destination.view]: destination };
  }

  #show(view: View) {
    this.#go(this.visited[view] ?? { view });
  }

  /** The link that had the focus is about to be hidden. */
  #follow({ detail }: CustomEvent<Destination>) {
    this.#go(detail);
    this.#focusTab();
  }

  #focusTab() {
    this.querySelector<HTMLElement>(`#tab-${this.current}`)?.focus();
  }

  #onKey({ key }: KeyboardEvent) {
    const views = this.#views;
    const at = views.indexOf(this.current);
    const index = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
    const view = index !== undefined && views.at(index % views.length);
    if (!view) return;
    this.#show(view);
    this.#focusTab();
  }

  protected override render() {
    const tab = (view: View) =>
      html`<button
        role="tab"
        id="tab-${view}"
        aria-controls="view-${view}"
        aria-selected=${view === this.current}
        tabindex=${view === this.current ? 0 : -1}
        @click=${() => this.#show(view)}
      >
        ${TITLES[view]}${view === "findings" ? tally(this.verdict) : nothing}
      </button>`;
    const panel = (view: View) =>
      html`<div role="tabpanel" id="view-${view}" aria-labelledby="tab-${view}" ?hidden=${view !== this.current} @go=${this.#follow}>
        ${this.visited[view] ? this.#renderView(view) : nothing}
      </div>`;
    return html`
      <div role="tablist" aria-label="Views" @keydown=${this.#onKey}>${this.#views.map(tab)}</div>
      ${this.#views.map(panel)}
    `;
  }

  #renderView(view: View) {
    const { subject, verdict, demangle, visited } = this;
    switch (view) {
      case "members":
        return html`<ew-members .subject=${subject}></ew-members>`;
      case "overview":
        return this.#info.render({
          complete: (info) => html`<ew-overview .subject=${subject} .info=${info} .verdict=${verdict}></ew-overview>`,
          error: (error) => failureNotice(error, () => this.#info.run()),
        });
      case "findings":
        return html`<ew-findings .subject=${subject} .info=${this.#info.value} .verdict=${verdict}></ew-findings>`;
      case "relocations":
        return html`<ew-relocations .subject=${subject} .demangle=${demangle} .destination=${visited.relocations}></ew-relocations>`;
      case "code":
        return html`<ew-code .subject=${subject} .demangle=${demangle} .destination=${visited.code}></ew-code>`;
    }
  }
}
