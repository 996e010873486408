import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { type Check, type Coverage, Failure, type Finding, type Place, type Skipped } from "../../../jsbridge/src";
import { menu, type Options, save, searchBox } from "../controls";
import { link, ViewElement } from "../element";
import { isLinked } from "../links";
import { failureNotice } from "../notices";
import { sentence } from "../prose";
import { grouped, visible } from "../text";
import { causeOf, linkToRule, ruleFacts, withManualLinks } from "./rule";

/** An archive can have a finding for each of thousands of members. */
const BATCH = 100;
const OPEN_AT_FIRST = 3;

const SEVERITIES: Options = [
  ["", "All severities"],
  ["error", "Errors"],
  ["warning", "Warnings"],
  ["note", "Notes"],
];

/** The findings of one check, to filter, follow and take away. */
@customElement("ew-report")
export class Report extends ViewElement<"findings"> {
  @property({ attribute: false }) check!: Check;
  /** A report can be taken away only once nothing more will be found. */
  @property({ attribute: false }) isWhole = true;

  @state() private shown = BATCH;
  @state() private copied = false;
  @state() private failure: unknown;

  #holdsText(...texts: string[]): boolean {
    const wanted = this.place.text?.trim().toLowerCase() ?? "";
    return texts.some((text) => text.toLowerCase().includes(wanted));
  }

  /** The places that pass the filter: all of them, if it is the rule that passes. */
  #placesOf({ rule, places }: Finding): Place[] {
    return (places ?? []).filter(({ where, detail }) => this.#holdsText(rule, `${where}: ${detail}`));
  }

  #passes = (finding: Finding) => {
    const { severity, family } = this.place;
    const isOfKind = (!severity || finding.severity === severity) && (!family || finding.rule.startsWith(`${family}/`));
    return isOfKind && this.#placesOf(finding).length > 0;
  };

  /** A report is always whole, whatever the filter hides. */
  async #deliver(format: string, take: (report: Promise<Blob>) => Promise<void>) {
    this.failure = undefined;
    try {
      await take(
        this.subject.render("repeatCheck", format === "markdown" ? withManualLinks(this.check) : this.check, format),
      );
    } catch (error) {
      this.failure = error;
    }
  }

  #save(format: string, extension = format) {
    this.#deliver(format, async (report) => save(await report, `${this.subject.fileName}.${extension}`));
  }

  #copy() {
    this.#deliver("markdown", async (report) => {
      const text = report.then((blob) => blob.slice(0, blob.size, "text/plain"));
      try {
        await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
      } catch {
        save(await text, `${this.subject.fileName}.md`);
        throw new Failure("input", "the browser refused the clipboard, so the report was saved as a file");
      }
      this.copied = true;
    });
  }

  #forgetCopy() {
    this.copied = false;
  }

  protected override render() {
    const { findings: all, families } = this.check;
    const findings = all?.filter(this.#passes) ?? [];
    const isFiltered = this.place.severity || this.place.family || this.place.text;
    const hidden = findings.length - this.shown;
    const showMore = () => {
      this.shown += BATCH;
    };
    return html`
      <div class="actions">
        ${isFiltered || (all?.length ?? 0) > 1 || (all?.[0]?.count ?? 0) > 1 ? this.#renderFilters() : nothing}
        <button class="end" ?disabled=${!this.isWhole} @click=${this.#copy} @blur=${this.#forgetCopy}>
          <span aria-live="polite">${this.copied ? "Copied" : "Copy as Markdown"}</span>
        </button>
        <button ?disabled=${!this.isWhole} @click=${() => this.#save("json")}>Save JSON</button>
        <button ?disabled=${!this.isWhole} @click=${() => this.#save("sarif")}>Save SARIF</button>
      </div>
      ${this.failure ? failureNotice(this.failure) : nothing}
      ${repeat(
        findings.slice(0, this.shown),
        (finding) => finding,
        (finding, index) =>
          html`${this.#renderHeading(finding, findings[index - 1])}${this.#renderFinding(finding, index)}`,
      )}
      ${all?.length && findings.length === 0 ? html`<p class="placeholder">No finding matches the filter.</p>` : nothing}
      ${hidden > 0 ? html`<button @click=${showMore}>Show more (${grouped(hidden)} left)</button>` : nothing}
      <h2>What was examined</h2>
      <dl class="facts coverage">
        ${families?.map((coverage) => this.#renderCoverage(coverage))}
      </dl>
    `;
  }

  #renderCoverage({ family, examined, skipped = [] }: Coverage) {
    const isEmpty = !examined?.length && skipped.length === 0;
    const gap = ({ what, places }: Skipped) =>
      html`<details class="skipped">
        <summary>could not fully examine ${what}</summary>
        <ul>${places?.map((place) => this.#renderPlace(place, "", true))}</ul>
      </details>`;
    return html`<dt class="mono">${family}</dt>
      <dd class=${isEmpty ? "quiet" : ""}>${isEmpty ? "nothing to examine" : visible(examined?.join(", "))} ${skipped.map(gap)}</dd>`;
  }

  #renderFilters() {
    const { severity, family, text } = this.place;
    const families: Options = this.check.families?.map(({ family }) => [family, family]) ?? [];
    return html`
      ${searchBox("Filter", "Part of a rule, a message or a location", text, (text) => this.amend({ text }))}
      ${menu("Severity", SEVERITIES, severity, (severity) => this.amend({ severity }))}
      ${menu("Family", [["", "All families"], ...families], family, (family) => this.amend({ family }))}
    `;
  }

  #renderHeading({ severity }: Finding, previous: Finding | undefined) {
    return severity === previous?.severity
      ? nothing
      : html`<h2>${SEVERITIES.find(([key]) => key === severity)?.[1]}</h2>`;
  }

  #renderFinding(finding: Finding, index: number) {
    const { severity, rule, count } = finding;
    const places = this.#placesOf(finding);
    const unlisted = count - places.length;
    const [first] = places;
    const message = first && first !== finding.places?.[0] ? `${first.where}: ${first.detail}` : finding.message;
    return html`<details class="finding" ?open=${index < OPEN_AT_FIRST}>
      <summary>
        <span class="badge ${severity}">${severity}</span>
        <strong class="mono">${rule}</strong> ${causeOf(finding)}
        ${count > 1 ? html`<span class="quiet">${grouped(count)} times</span>` : nothing}
        <span class="message">${sentence(message)}</span>
      </summary>
      <dl class="facts">
        ${ruleFacts(finding)}
        <dt>Where</dt>
        <dd>
          <ul>${places.map((place) => this.#renderPlace(place, rule, count > 1))}</ul>
          ${unlisted > 0 ? html`<p class="quiet">and ${grouped(unlisted)} more</p>` : nothing}
        </dd>
        <dt>Manual</dt><dd>${linkToRule(rule)}</dd>
      </dl>
    </details>`;
  }

  #renderPlace(place: Place, rule: string, hasDetail: boolean) {
    const member = place.link?.member;
    const within = { finding: place, rule };
    const name = link(
      place.where,
      member ? { origin: { ...this.subject.origin, member }, to: within } : isLinked(place) ? within : undefined,
    );
    return html`<li>${name} <span class="quiet">${hasDetail ? visible(place.detail) : nothing}</span></li>`;
  }
}
