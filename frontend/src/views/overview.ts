import "../grid";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property } from "lit/decorators.js";
import type { Finding, Info, Section } from "../../../jsbridge/src";
import { PageElement } from "../element";
import type { Column } from "../grid";
import { problemsNotice } from "../notices";
import { Rows } from "../rows";
import type { Subject, Verdict } from "../subject";
import { byteSize, grouped, sentence, visible } from "../text";
import { verdictNotice } from "../verdict";

const LEADING_FINDINGS = 3;

const COLUMNS: Column<Section>[] = [
  { title: "#", text: (s) => `${s.index}`, width: 5, look: "number" },
  { title: "Section", text: (s) => s.name },
  { title: "Type", text: (s) => s.type, width: 14, look: "quiet" },
  { title: "Flags", text: (s) => s.flags, width: 5, look: "quiet" },
  { title: "Address", text: (s) => s.address, width: 18, look: "number" },
  { title: "Size", text: (s) => byteSize(Number(s.size)), width: 10, look: "number" },
];

function facts(info: Info, companions: File[]): Record<string, (string | undefined)[]> {
  const dynamic = (...tags: string[]) =>
    info.dynamic?.filter(({ tag }) => tags.includes(tag)).map(({ text }) => text) ?? [];
  return {
    Kind: [info.kind],
    Machine: [`${info.machine}, ${info.bits}-bit, ${info.bigEndian ? "big" : "little"}-endian`],
    Size: [info.size < 1000 ? byteSize(info.size) : `${byteSize(info.size)} (${grouped(info.size)} bytes)`],
    "Entry point": Number(info.entry) === 0 ? [] : [info.entry],
    Interpreter: [info.interpreter],
    "Library name": dynamic("DT_SONAME"),
    Needs: dynamic("DT_NEEDED"),
    "Search path": dynamic("DT_RPATH", "DT_RUNPATH"),
    "Built by": info.producers ?? [],
    "Build ID": [info.buildID],
    "Opened with": companions.map(({ name }) => name),
  };
}

/** What the file is, and whether anything is wrong with it. */
@customElement("ew-overview")
export class Overview extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) info!: Info;
  @property({ attribute: false }) verdict!: Verdict;

  #sections!: Rows<Section>;

  protected override willUpdate(changed: PropertyValues) {
    if (changed.has("info")) this.#sections = Rows.of(this.info.sections ?? []);
  }

  protected override render() {
    const findings = (this.verdict.state === "done" && this.verdict.check.findings) || [];
    const fact = ([title, all]: [string, (string | undefined)[]]) => {
      const values = all.filter(Boolean).map((value) => html`<div>${visible(value)}</div>`);
      return values.length > 0 ? html`<dt>${title}</dt><dd class="mono">${values}</dd>` : nothing;
    };
    return html`
      <section class="summary" aria-label="Summary" tabindex="0">
        ${verdictNotice(this.subject, this.verdict)}
        ${findings.length > 0 ? html`<ul>${findings.slice(0, LEADING_FINDINGS).map(this.#renderFinding)}</ul>` : nothing}
        ${problemsNotice(this.info.problems)}
        <dl class="facts">${Object.entries(facts(this.info, this.subject.input.companions)).map(fact)}</dl>
      </section>
      <ew-grid label="Sections" .columns=${COLUMNS} .rows=${this.#sections}></ew-grid>
    `;
  }

  #renderFinding = (finding: Finding) =>
    html`<li>
      <span class="badge ${finding.severity}">${finding.severity}</span>
      <button class="link mono" @click=${() => this.emit("go", { view: "findings" })}>${finding.rule}</button>
      <p>${sentence(finding.message)}</p>
    </li>`;
}
