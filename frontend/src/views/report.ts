import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { type Check, Failure, type Finding, type Info, type Place } from "../../../jsbridge/src";
import { menu, type Options, save, searchBox } from "../controls";
import type { Target } from "../destination";
import { link, ViewElement } from "../element";
import { failureNotice } from "../notices";
import { sentence } from "../prose";
import { grouped, visible } from "../text";
import { linkToRule, ruleFacts } from "./rule";

/** An archive can have a finding for each of thousands of members. */
const BATCH = 100;
const OPEN_AT_FIRST = 3;

const SEVERITIES: Options = [
  ["", "All severities"],
  ["error", "Errors"],
  ["warning", "Warnings"],
  ["note", "Notes"],
];

function targetOf({ where, link = {} }: Place, { rule }: Finding, info: Info): Target | undefined {
  const { section, offset, address } = link;
  const { type = "", index } = info.sections?.find(({ name }) => name === section) ?? {};
  const row = link.row?.toString();
  if (row && type.includes("REL")) return { view: "relocations", table: section, row };
  if (row && /SYM/.test(type)) return { view: "symbols", table: section, row };
  if (row && type.endsWith("DYNAMIC")) return { view: "sections", mode: "dynamic", row };
  if (offset && /debug_(info|types)/.test(section ?? "")) {
    const inCompanion = /^\S+:\.z?debug_\S+\+0x[\da-f]+/.exec(where)?.[0];
    return { view: "dwarf", die: inCompanion ?? `${section}+${offset}` };
  }
  const at = address ?? link.function;
  if (at) return { at, overlay: /sign|key/.test(rule) ? "signing" : rule.startsWith("unwind/") ? "unwind" : undefined };
  if (index === undefined) return undefined;
  return offset ? { view: "bytes", section, offset } : { view: "sections", row: `${index}` };
}

/** The findings of one check, to filter, follow and take away. */
@customElement("ew-report")
export class Report extends ViewElement<"findings"> {
  @property({ attribute: false }) check!: Check;
  /** Without it, places in the file are not links. */
  @property({ attribute: false }) info: Info | undefined;

  @state() private shown = BATCH;
  @state() private copied = false;
  @state() private failure: unknown;

  #passes = (finding: Finding) => {
    const { severity, family, text = "" } = this.place;
    const texts = [
      finding.rule,
      finding.message,
      ...(finding.places ?? []).flatMap(({ where, detail }) => [where, detail]),
    ];
    return (
      (!severity || finding.severity === severity) &&
      (!family || finding.rule.startsWith(`${family}/`)) &&
      texts.some((own) => own.toLowerCase().includes(text.trim().toLowerCase()))
    );
  };

  /** A report is always whole, whatever the filter hides. */
  async #deliver(format: string, take: (report: Promise<Blob>) => Promise<void>) {
    this.failure = undefined;
    try {
      await take(this.subject.render("repeatCheck", this.check, format));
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
    const hidden = findings.length - this.shown;
    const showMore = () => {
      this.shown += BATCH;
    };
    return html`
      <div class="actions">
        ${(all?.length ?? 0) > 1 ? this.#renderFilters() : nothing}
        <button class="end" @click=${this.#copy} @blur=${this.#forgetCopy}><span aria-live="polite">${this.copied ? "Copied" : "Copy as Markdown"}</span></button>
        <button @click=${() => this.#save("json")}>Save JSON</button>
        <button @click=${() => this.#save("sarif")}>Save SARIF</button>
      </div>
      ${this.failure ? failureNotice(this.failure) : nothing}
      ${repeat(
        findings.slice(0, this.shown),
        (finding) => finding,
        (finding, index) =>
          html`${this.#renderHeading(finding, findings[index - 1])}${this.#renderFinding(finding, index)}`,
      )}
      ${all?.length && findings.length === 0 ? html`<p class="placeholder">No finding passes the filter.</p>` : nothing}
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

  #renderFilters() {
    const { severity, family, text } = this.place;
    const families: Options = this.check.families?.map(({ family }) => [family, family]) ?? [];
    return html`
      ${searchBox("Filter", "Part of a rule, a message or a place", text, (text) => this.amend({ text }))}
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
        ${ruleFacts(finding)}
        <dt>Where</dt>
        <dd>
          <ul>${places?.map((place) => this.#renderPlace(place, finding))}</ul>
          ${unlisted > 0 ? html`<p class="quiet">and ${grouped(unlisted)} more</p>` : nothing}
        </dd>
        <dt>Manual</dt><dd>${linkToRule(rule)}</dd>
      </dl>
    </details>`;
  }

  /** The message already has the detail of a finding's only place. */
  #renderPlace(place: Place, finding: Finding) {
    const member = place.link?.member;
    const name = member
      ? html`<button class="link mono" @click=${() => this.emit("member", member)}>${visible(place.where)}</button>`
      : link(place.where, this.info && targetOf(place, finding, this.info));
    return html`<li>${name} <span class="quiet">${finding.count > 1 ? visible(place.detail) : nothing}</span></li>`;
  }
}
