import "./report";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { ViewElement } from "../element";
import { verdictNotice } from "../verdict";

@customElement("ew-findings")
export class Findings extends ViewElement<"findings"> {
  /** An archive has none: its places lie in members that are not open. */
  #info = new Task(this, {
    args: () => [],
    task: () => (this.subject.opened.needsMember ? undefined : this.subject.call("info", {})),
  });

  protected override render() {
    const { subject, place } = this;
    const { verdict } = subject;
    return html`<section class="page" aria-label="List of findings" tabindex="0">
      ${verdictNotice(subject)}
      ${verdict.state === "done" ? html`<ew-report .subject=${subject} .place=${place} .check=${verdict.check} .info=${this.#info.value}></ew-report>` : nothing}
    </section>`;
  }
}
