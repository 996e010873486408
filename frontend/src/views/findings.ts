import "./report";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { ViewElement } from "../element";
import { renderTask } from "../notices";
import { verdictNotice } from "../verdict";
import { renderRule } from "./rule";

@customElement("ew-findings")
export class Findings extends ViewElement<"findings"> {
  /** An archive has none: its places lie in members that are not open. */
  #info = new Task(this, {
    args: () => [],
    task: () => (this.subject.opened.needsMember ? undefined : this.subject.info()),
  });

  #rule = new Task(this, {
    args: () => [this.place.rule] as const,
    task: async ([id]) => (id ? renderRule(id, (await this.subject.call("rules", {})).rows) : undefined),
  });

  protected override render() {
    const { subject, place } = this;
    if (place.rule) {
      return keyed(
        place.rule,
        html`<section class="page" aria-label="The rule" tabindex="0">
          <p><button class="link" @click=${() => this.step({ rule: undefined })}>← This file's findings</button></p>
          ${renderTask(this.#rule, (page) => page)}
        </section>`,
      );
    }
    const { verdict } = subject;
    return html`<section class="page" aria-label="List of findings" tabindex="0">
      ${verdictNotice(subject)}
      ${verdict.state === "done" ? html`<ew-report .subject=${subject} .place=${place} .check=${verdict.check} .info=${this.#info.value}></ew-report>` : nothing}
    </section>`;
  }
}
