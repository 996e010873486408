import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import type { Check, Finding, Info, Link, Place } from "../../../jsbridge/src";
import type { Destination } from "../destination";
import { PageElement } from "../element";
import type { Subject, Verdict } from "../subject";
import { grouped, sentence, visible } from "../text";
import { verdictNotice } from "../verdict";

/** An archive can have a finding for each of thousands of members. */
const BATCH = 100;
const OPEN_AT_FIRST = 3;

@customElement("ew-findings")
export class Findings extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  /** Absent for an archive, whose places lie in members that are not open. */
  @property({ attribute: false }) info: Info | undefined;
  @property({ attribute: false }) verdict!: Verdict;

  @state() private shown = BATCH;

  #destinationOf(link: Link = {}): Destination | undefined {
    const section = this.info?.sections?.find(({ name }) => name === link.section);
    if (link.row !== undefined && section?.type.includes("REL")) {
      return { view: "relocations", filter: { table: link.section, row: link.row } };
    }
    return link.function ? { view: "code", function: link.address ?? link.function, address: link.address } : undefined;
  }

  protected override render() {
    return html`<section aria-label="List of findings" tabindex="0">
      ${verdictNotice(this.subject, this.verdict)}
      ${this.verdict.state === "done" ? this.#renderCheck(this.verdict.check) : nothing}
    </section>`;
  }

  #renderCheck({ findings, families }: Check) {
    const hidden = (findings?.length ?? 0) - this.shown;
    const showMore = () => {
      this.shown += BATCH;
    };
    return html`
      ${findings?.slice(0, this.shown).map(this.#renderFinding)}
      ${hidden > 0 ? html`<button @click=${showMore}>Show more (${grouped(hidden)} left)</button>` : nothing}
      <h2>What was examined</h2>
      <dl class="facts coverage">
        ${families?.map(
          ({ family, examined }) =>
            html`<dt class="mono">${family}</dt>
              <dd class=${examined?.length ? "" : "quiet"}>${visible(examined?.join(", ")) || "nothing to examine"}</dd>`,
        )}
      </dl>
    `;
  }

  #renderFinding = (finding: Finding, index: number) => {
    const { severity, rule, count, places } = finding;
    const unlisted = count - (places?.length ?? 0);
    return html`<details class="finding" ?open=${index < OPEN_AT_FIRST}>
      <summary>
        <span class="badge ${severity}">${severity}</span>
        <strong class="mono">${rule}</strong>
        ${count > 1 ? html`<span class="quiet">${grouped(count)} times</span>` : nothing}
        <span class="message">${sentence(finding.message)}</span>
      </summary>
      <dl class="facts">
        <dt>Expected</dt><dd>${finding.expected}</dd>
        <dt>Effect</dt><dd>${finding.effect}</dd>
        <dt>Likely origin</dt><dd>${finding.origin}</dd>
        <dt>What to do</dt><dd>${finding.remedy}</dd>
        <dt>Where</dt>
        <dd>
          <ul>${places?.map((place) => this.#renderPlace(place, count > 1))}</ul>
          ${unlisted > 0 ? html`<p class="quiet">and ${grouped(unlisted)} more</p>` : nothing}
        </dd>
      </dl>
    </details>`;
  };

  /** The message already has the detail of a finding's only place. */
  #renderPlace({ where, detail, link }: Place, withDetail: boolean) {
    const destination = this.#destinationOf(link);
    const follow = link?.member
      ? () => this.emit("member", link.member)
      : destination && (() => this.emit("go", { ...destination }));
    const name = follow
      ? html`<button class="link mono" @click=${follow}>${visible(where)}</button>`
      : html`<code>${visible(where)}</code>`;
    return html`<li>${name} <span class="quiet">${withDetail ? visible(detail) : nothing}</span></li>`;
  }
}
