import "./report";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import type { ListMember, Member } from "../../../jsbridge/src";
import { link, ViewElement } from "../element";
import { renderTask } from "../notices";
import { isWhole, verdictNotice } from "../verdict";
import { renderRule } from "./rule";

const OFFERED_MEMBERS = 10;

@customElement("ew-findings")
export class Findings extends ViewElement<"findings"> {
  /** A finding lists only its first few places, so a filter may name a member whose own are left out. */
  #members = new Task(this, {
    args: () => [this.place.text?.trim()] as const,
    task: ([name], { signal }) =>
      name && this.subject.opened.needsMember
        ? this.subject.call("members", { name, limit: OFFERED_MEMBERS }, signal)
        : undefined,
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
      ${renderTask(this.#members, (members) => this.#renderMembers(members))}
      ${
        verdict
          ? html`<ew-report .subject=${subject} .place=${place} .check=${verdict}
        .isWhole=${isWhole(subject)}></ew-report>`
          : nothing
      }
    </section>`;
  }

  #renderMembers({ rows, total }: ListMember) {
    if (total === 0) return nothing;
    const offer = ({ name }: Member) =>
      html`${link(name, { origin: { ...this.subject.origin, member: name }, to: { view: "findings" } })} `;
    return html`<p class="banner note">Show all the findings of ${rows.map(offer)}${total > rows.length ? "…" : nothing}</p>`;
  }
}
