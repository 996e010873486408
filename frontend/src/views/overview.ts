import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import type { Finding, Info } from "../../../jsbridge/src";
import { link, ViewElement } from "../element";
import { problemsNotice, renderTask } from "../notices";
import { sentence } from "../prose";
import { byteSize, grouped, visible } from "../text";
import { verdictNotice } from "../verdict";
import { placeFact } from "./facts";
import { renderFileMap } from "./filemap";
import { renderHardening, renderVersions, requirementFacts } from "./needs";
import { causeOf } from "./rule";
import { othersOf } from "./uses";

const LEADING_FINDINGS = 3;

function facts(info: Info): Record<string, (string | undefined)[]> {
  const dynamic = (...tags: string[]) =>
    info.dynamic?.filter(({ tag }) => tags.includes(tag)).map(({ text }) => text) ?? [];
  return {
    Kind: [info.kind],
    Machine: [`${info.machine}, ${info.bits}-bit, ${info.bigEndian ? "big" : "little"}-endian`],
    Flags: [info.flagNames?.join(", ")],
    Size: [info.size < 1000 ? byteSize(info.size) : `${byteSize(info.size)} (${grouped(info.size)} bytes)`],
    Interpreter: [info.interpreter],
    "Library name": dynamic("DT_SONAME"),
    Needs: dynamic("DT_NEEDED"),
    "Search path": dynamic("DT_RPATH", "DT_RUNPATH"),
    "Built by": info.producers ?? [],
    "Build ID": [info.buildID],
  };
}

function renderFact([title, all]: [string, (string | undefined)[]]) {
  const values = all.filter(Boolean).map((value) => html`<div>${visible(value)}</div>`);
  return values.length > 0 ? html`<dt>${title}</dt><dd class="mono">${values}</dd>` : nothing;
}

function renderFinding(finding: Finding) {
  const { severity, rule, message } = finding;
  return html`<li>
    <span class="badge ${severity}">${severity}</span> ${link(rule, { view: "findings", text: rule })} ${causeOf(finding)}
    <p>${sentence(message)}</p>
  </li>`;
}

/** What the file is, and whether anything is wrong with it. */
@customElement("ew-overview")
export class Overview extends ViewElement<"overview"> {
  #info = new Task(this, { args: () => [], task: () => this.subject.info() });

  protected override render() {
    const { subject } = this;
    const findings = subject.verdict?.findings ?? [];
    const others = othersOf(subject);
    return renderTask(
      this.#info,
      (info) => html`<div class="halves" tabindex="0" role="group" aria-label="Overview of the file">
        <section aria-label="Summary">
          ${verdictNotice(subject)}
          ${findings.length > 0 ? html`<ul class="leading">${findings.slice(0, LEADING_FINDINGS).map(renderFinding)}</ul>` : nothing}
          ${problemsNotice(info.problems)}
          <dl class="facts">
            ${Object.entries(facts(info)).map(renderFact)}
            ${requirementFacts(info)}
            ${placeFact("Entry point", Number(info.entry) ? info.entry : undefined)} ${this.#renderRewritable(info)}
            ${others.length > 0 ? html`<dt>Opened with</dt><dd><ew-uses .subject=${subject} .files=${others}></ew-uses></dd>` : nothing}
          </dl>
          ${renderHardening(info)} ${renderVersions(info)}
        </section>
        <section aria-label="Layout">${guard([info], () => renderFileMap(info, (target) => this.emit("go", target)))}</section>
      </div>`,
    );
  }

  #renderRewritable({ type }: Info) {
    const { rewritable } = this.subject;
    if (!rewritable) return nothing;
    const offer = (text: string) =>
      html`<button class="link" @click=${() => this.emit("go", { view: "rewrite" })}>${text}</button>`;
    const answer = type.endsWith("REL")
      ? html`An object cannot be optimised until it is linked. ${offer("Its debug relocations can be applied")}`
      : rewritable.refusal
        ? sentence(`it ${rewritable.refusal}`)
        : offer("It can be instrumented and optimised");
    return html`<dt>Rewriting</dt><dd>${answer}</dd>`;
  }
}
