import "../graph";
import "./report";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import type { CFG, ChangedFunction, ChangedFunctionsRequest, Check, Counterparts } from "../../../jsbridge/src";
import { menu, type Options, save } from "../controls";
import { link, ViewElement } from "../element";
import type { Selection } from "../graph";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { answerOf, progressNotice, renderTask } from "../notices";
import { type Origin, rowNumber } from "../place";
import { sentence } from "../prose";
import type { Session } from "../session";
import { visible } from "../text";
import { checkNotice, examinationNotice, nameOf, swapButton } from "../verdict";
import "./originals";

const STATUSES: Options = [
  ["", "All that changed"],
  ["wrong", "Wrong"],
  ["not verified", "Not verified"],
  ["verified", "Verified"],
];

const TONES: Record<string, string> = { wrong: "error", "not verified": "warning", verified: "good" };

type Side = "old" | "new";

/** A file and the one that it was rewritten from: what `check --against` finds, and each function in both. */
@customElement("ew-compare")
export class Compare extends ViewElement<"compare"> {
  /** The original, for its graphs. It is opened when the first is asked for. */
  #old: { session: Session; opening: Promise<void> } | undefined;

  /** How requests name the original, once the comparison is done. */
  #against = new Task(this, {
    args: () => [this.subject.comparison?.check] as const,
    task: async ([check]) => {
      const { comparison, original } = this.subject;
      this.#old?.session.close();
      this.#old = undefined;
      if (!check || !comparison || !original) return undefined;
      return { against: await comparison.session.numberOf(original.given.file), againstMember: original.member };
    },
  });

  #list = new Listing<ChangedFunctionsRequest, ChangedFunction>(this, {
    noun: "changed function",
    columns: [
      { title: "Function", text: (f) => f.name, look: "name" },
      { title: "Verdict", text: (f) => f.status, width: "fit", tone: (f) => TONES[f.status] },
    ],
    query: () => ({ ...answerOf(this.#against), status: this.place.status, demangle: this.demangle }),
    fetch: async (params, signal) =>
      (params.against && this.subject.comparison?.session.call("changedFunctions", params, signal)) || {
        total: 0,
        rows: [],
      },
  });

  #graphs = new Task(this, {
    args: () => [answerOf(this.#against), this.place.function, this.demangle] as const,
    task: async ([against, name, demangle], { signal }) => {
      const session = this.subject.comparison?.session;
      if (!against || !name || !session) return undefined;
      const map = await session.call("counterparts", { ...against, function: name, demangle }, signal);
      const draw = (session: Session, at: string) => session.call("cfg", { function: at, demangle }, signal);
      const [old, fresh] = await Promise.all([draw(await this.#openOriginal(), map.old), draw(session, map.new)]);
      return { map, old, new: fresh };
    },
  });

  async #openOriginal(): Promise<Session> {
    const { subject } = this;
    if (!this.#old) {
      const { given = subject.given, member } = subject.original ?? {};
      const session = subject.fork({ file: given.file, companions: [], member });
      this.#old = { session, opening: session.open() };
    }
    const { session, opening } = this.#old;
    await opening;
    return session;
  }

  protected override render() {
    const { workspace, subject } = this;
    const { comparison, original, fileName, input } = subject;
    if (!comparison || !original)
      return html`<ew-originals class="page" .workspace=${workspace} .subject=${subject}></ew-originals>`;
    const { session, check } = comparison;
    const another: Origin = { ...subject.origin, original: "none" };
    return html`
      <div class="toolbar">
        <span class="name">${visible(fileName)}</span><span class="quiet">against its original,</span>
        <span class="name">${visible(nameOf(original))}</span>
        ${session.busy && check ? progressNotice("Reading", session.progress, () => session.cancel()) : nothing}
        <span class="end"></span>${swapButton(subject, original, { view: "compare" })}
        ${link("Choose another", { origin: another, to: { view: "compare" } }, "")}
        ${input.member ? nothing : html`<button @click=${() => save(input.file, fileName)}>Download</button>`}
      </div>
      ${check ? this.#renderResult(check) : examinationNotice(comparison)}
    `;
  }

  #renderResult(check: Check) {
    const { place } = this;
    const choose = ({ detail: { row, index, cause } }: CustomEvent<Choice<ChangedFunction>>) =>
      cause &&
      this.amend({ function: row.new, row: `${index}`, oldBlock: undefined, newBlock: undefined }, cause === "click");
    const report = html`<section class="page" aria-label="Findings of the comparison" tabindex="0">
      ${checkNotice(check, "The rewrite is wrong.")}<ew-report .subject=${this.subject} .place=${place} .check=${check}></ew-report>
    </section>`;
    return html`<div class="row panes">
      <section class="column side narrow" aria-label="Changed functions" @choose=${choose}>
        <div class="toolbar">${menu("Verdict", STATUSES, place.status, (status) => this.amend({ status, row: undefined }))}</div>
        <div class="column">${this.#list.render(rowNumber(place.row) ?? -1)}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <div class="column">${place.function ? renderTask(this.#graphs, (graphs) => this.#renderGraphs(graphs)) : report}</div>
    </div>`;
  }

  #renderGraphs({ map, ...graphs }: { map: Counterparts } & Record<Side, CFG>) {
    const pane = (side: Side, other: Side, title: string) => {
      // Choosing a block in one graph chooses its counterpart in the other.
      const select = ({ detail: { block } }: CustomEvent<Selection>) => {
        const counterpart = map.blocks?.find((pair) => pair[side] === block)?.[other];
        this.amend({ [`${side}Block`]: block?.toString(), [`${other}Block`]: counterpart?.toString() });
      };
      return html`<section class="column" aria-label=${title}>
        <h3 class="caption">${title}, at ${visible(map[side])}</h3>
        <ew-graph .cfg=${graphs[side]} .block=${rowNumber(this.place[`${side}Block`])} @select=${select}></ew-graph>
      </section>`;
    };
    return html`
      <div class="toolbar">
        <h2 class="name">${visible(map.name)}</h2><span class="badge ${TONES[map.status]}">${map.status}</span>
        <button class="end" @click=${() => this.step({ function: undefined, row: undefined })}>Back to the findings</button>
      </div>
      ${map.reason ? html`<p class="banner ${TONES[map.status]}">${sentence(map.reason)}</p>` : nothing}
      <div class="row graphs">${pane("old", "new", "Original")}${pane("new", "old", "Rewritten")}</div>
    `;
  }
}
