import "../../src/workbench";
import "./viewer.css";
import { html, nothing } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { Failure, type Info } from "../../../jsbridge/src";
import { checkbox } from "../../src/controls";
import type { Target } from "../../src/destination";
import { PageElement } from "../../src/element";
import { compileModule } from "../../src/module";
import { failureNotice, progressNotice } from "../../src/notices";
import { Subject } from "../../src/subject";
import { byteSize, visible } from "../../src/text";
import type { Workbench } from "../../src/workbench";
import type { FromViewer } from "../protocol";

/** These messages hold nothing of the file, so any parent may have them. */
function tell(message: FromViewer) {
  parent.postMessage(message, "*");
}

/** One attachment: its findings while compact, and the workbench while expanded. */
@customElement("ew-viewer")
export class Viewer extends PageElement {
  @property({ type: Boolean, reflect: true }) expanded = false;

  @state() private subject: Subject | undefined;
  @state() private info: Info | undefined;
  @state() private failure: Failure | undefined;
  @state() private demangle = true;
  /** The workbench is made when it is first needed, and then keeps its state. */
  @state() private hasWorkbench = false;

  @query("ew-workbench") private workbench!: Workbench | null;

  #file!: File;
  #module!: Promise<WebAssembly.Module>;

  override connectedCallback() {
    super.connectedCallback();
    this.addEventListener("member", (event) => this.#open((event as CustomEvent<string>).detail));
    addEventListener("keydown", (event) => {
      const isTyping = event.target instanceof HTMLInputElement && event.target.value !== "";
      if (event.key === "Escape" && !event.defaultPrevented && !isTyping) tell({ type: "expand", expanded: false });
    });
    new ResizeObserver(() => {
      if (!this.expanded && this.offsetHeight > 0)
        tell({ type: "height", pixels: this.getBoundingClientRect().height });
    }).observe(this);
    tell({ type: "ready" });
  }

  start(file: File, module: Blob) {
    this.#file = file;
    this.#module = module.arrayBuffer().then(compileModule);
    this.#open();
  }

  async #open(member?: string) {
    this.subject?.close();
    this.subject = this.info = this.failure = undefined;
    this.hasWorkbench = false;
    let subject: Subject | undefined;
    try {
      subject = new Subject(await this.#module, { file: this.#file, companions: [], member });
      subject.addEventListener("change", () => this.requestUpdate());
      this.subject = subject;
      await subject.open();
      tell({ type: "opened" });
      subject.check();
      if (!subject.opened.needsMember) this.info = await subject.info();
    } catch (error) {
      if (subject === this.subject) this.failure = Failure.from(error);
    }
  }

  /** The workbench comes first, since a hidden table cannot scroll to a row. */
  async #follow({ detail }: CustomEvent<Target>) {
    tell({ type: "expand", expanded: true });
    this.expanded = true;
    await this.updateComplete;
    this.workbench?.go(detail);
  }

  protected override willUpdate() {
    this.hasWorkbench ||= this.expanded;
  }

  protected override render() {
    const { subject, failure } = this;
    const member = subject?.input.member;
    const notice = failure ? failureNotice(failure, () => this.#open(member)) : nothing;
    if (!subject?.opened) {
      return html`${member ? this.#renderHeader() : nothing}
        ${failure ? notice : html`<div class="banner">${progressNotice("Opening", subject?.progress, () => subject?.cancel())}</div>`}`;
    }
    return html`
      ${this.#renderHeader()} ${notice}
      <ew-findings class="view compact" ?hidden=${this.expanded} .subject=${subject} @go=${this.#follow}></ew-findings>
      ${this.hasWorkbench ? html`<ew-workbench ?hidden=${!this.expanded} .subject=${subject} .demangle=${this.demangle}></ew-workbench>` : nothing}
    `;
  }

  #renderHeader() {
    const { subject, info } = this;
    const facts = info && [info.kind, info.machine, byteSize(info.size)].join(" · ");
    const name = subject?.input.member ?? subject?.opened.name;
    return html`<header>
      ${name === this.#file.name ? nothing : html`<code>${visible(name)}</code>`}
      <span class="quiet">${subject?.opened?.needsMember ? "An archive of several ELF files" : visible(facts)}</span>
      ${subject?.input.member ? html`<button class="link" @click=${() => this.#open()}>All members</button>` : nothing}
      ${this.expanded && subject?.opened ? this.#renderTools(subject) : nothing}
    </header>`;
  }

  #renderTools(subject: Subject) {
    const setDemangle = (demangle: boolean) => {
      this.demangle = demangle;
    };
    return html`<div class="tools">
      ${subject.busy ? progressNotice("Reading", subject.progress, () => subject.cancel()) : nothing}
      ${checkbox("Demangle", this.demangle, setDemangle)}
    </div>`;
  }
}
