import "../../src/workbench";
import "./viewer.css";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { checkbox } from "../../src/controls";
import { link, PageElement } from "../../src/element";
import { compileModule } from "../../src/module";
import { failureNotice, problemsNotice, progressNotice } from "../../src/notices";
import type { Target } from "../../src/place";
import { renderRemark } from "../../src/remark";
import type { Subject } from "../../src/subject";
import { byteSize, visible } from "../../src/text";
import { OwnTrail } from "../../src/trail";
import { Workspace } from "../../src/workspace";
import type { FromViewer } from "../protocol";

/** These messages hold nothing of the file, so any parent may have them. */
function tell(message: FromViewer) {
  parent.postMessage(message, "*");
}

/** One attachment: its findings or its crash while compact, and the workbench while expanded. */
@customElement("ew-viewer")
export class Viewer extends PageElement {
  @property({ type: Boolean, reflect: true }) expanded = false;

  @state() private demangle = true;
  /** The workbench is made when it is first needed, and then stays. */
  @state() private hasWorkbench = false;

  /** Why some of the page's other attachments could not be had. */
  @state() private problems: string[] = [];

  #attachmentName = "";
  #workspace: Workspace | undefined;

  get #subject(): Subject | undefined {
    return this.#workspace?.isOpen ? this.#workspace.subject : undefined;
  }

  #info = new Task(this, {
    args: () => [this.#subject] as const,
    task: ([subject]) => {
      if (subject) tell({ type: "opened", isReport: subject.isReport });
      return subject?.opened.needsMember || !subject?.hasELF ? undefined : subject?.info();
    },
  });

  override connectedCallback() {
    super.connectedCallback();
    this.addEventListener("go", (event) => this.#follow((event as CustomEvent<Target>).detail));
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
    this.#attachmentName = file.name;
    this.#workspace = new Workspace(module.arrayBuffer().then(compileModule), new OwnTrail());
    this.#workspace.addEventListener("change", () => this.requestUpdate());
    this.#workspace.take([file]);
  }

  async addOthers(files: File[], problems: string[]) {
    await this.#workspace?.attach(files);
    this.problems = problems;
  }

  /** A link to another file alone changes the findings on show. Any other needs the workbench first: a hidden table cannot scroll. */
  async #follow(target: Target) {
    if (!("origin" in target) || target.to) {
      tell({ type: "expand", expanded: true });
      this.expanded = true;
      await this.updateComplete;
    }
    this.#workspace?.go(target);
  }

  protected override willUpdate() {
    this.hasWorkbench ||= this.expanded;
  }

  protected override render() {
    const workspace = this.#workspace;
    const subject = this.#subject;
    if (workspace && subject)
      return html`${this.#renderHeader(workspace)}${keyed(subject, this.#renderViews(workspace, subject))}`;
    const header = workspace?.place.origin.member ? this.#renderHeader(workspace) : nothing;
    if (workspace?.failure) return html`${header}${failureNotice(workspace.failure, () => workspace.follow())}`;
    if (workspace?.remark) return renderRemark(workspace);
    const opening = workspace?.subject;
    return html`${header}<div class="banner">${progressNotice("Opening", opening?.progress, () => opening?.cancel())}</div>`;
  }

  #renderViews(workspace: Workspace, subject: Subject) {
    const { expanded, demangle } = this;
    const compact = subject.isReport
      ? html`<ew-crash class="view compact" ?hidden=${expanded} .workspace=${workspace} .subject=${subject}></ew-crash>`
      : html`<ew-findings class="view compact" ?hidden=${expanded} .subject=${subject}></ew-findings>`;
    return html`
      ${subject.isReport ? problemsNotice(this.problems) : nothing} ${compact}
      ${this.hasWorkbench ? html`<ew-workbench ?hidden=${!expanded} .workspace=${workspace} .subject=${subject} .demangle=${demangle}></ew-workbench>` : nothing}
    `;
  }

  #renderHeader({ place: { origin } }: Workspace) {
    const subject = this.#subject;
    const info = this.#info.render({ complete: (info) => info });
    const facts = info && [info.kind, info.machine, byteSize(info.size)].join(" · ");
    const name = origin.member ?? subject?.opened.name;
    return html`<header>
      ${name === this.#attachmentName ? nothing : html`<code>${visible(name)}</code>`}
      <span class="quiet">${subject?.opened.needsMember ? "An archive of several ELF files" : visible(facts)}</span>
      ${origin.member ? link("All members", { origin: { id: origin.id } }, "") : nothing}
      ${this.expanded && subject ? this.#renderTools(subject) : nothing}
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
