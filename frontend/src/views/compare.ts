import "../graph";
import "./report";
import { Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { CFG, ChangedFunction, ChangedFunctionsRequest, Check, Counterparts, Info } from "../../../jsbridge/src";
import { fileWell, menu, type Options } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { failureNotice, progressNotice, renderTask } from "../notices";
import { sentence } from "../prose";
import type { Session } from "../session";
import type { Counterpart } from "../subject";
import { visible } from "../text";
import { checkNotice } from "../verdict";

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
  /** The block to show in one graph, since its counterpart was chosen in the other. */
  @state() private echo: Partial<Record<Side, string>> = {};

  #sessions: Record<Side, Session> | undefined;

  #comparison = new Task(this, {
    args: () => [this.subject.counterpart] as const,
    task: ([counterpart]) => {
      for (const session of Object.values(this.#sessions ?? {})) session.close();
      return counterpart && this.#compare(counterpart);
    },
  });

  get #against(): number | undefined {
    return this.#comparison.status === TaskStatus.COMPLETE ? this.#comparison.value?.against : undefined;
  }

  #list = new Listing<ChangedFunctionsRequest, ChangedFunction>(this, {
    noun: "changed function",
    columns: [
      { title: "Function", text: (f) => f.name, look: "name" },
      { title: "Verdict", text: (f) => f.status, width: "fit", tone: (f) => TONES[f.status] },
    ],
    query: () => ({ against: this.#against, status: this.place.status, demangle: this.demangle }),
    fetch: async (params, signal) =>
      params.against && this.#sessions
        ? this.#sessions.new.call("changedFunctions", params, signal)
        : { total: 0, rows: [] },
  });

  #graphs = new Task(this, {
    args: () => [this.#against, this.place.function, this.demangle] as const,
    task: async ([against, name, demangle], { signal }) => {
      const sessions = this.#sessions;
      if (!against || !name || !sessions) return undefined;
      const map = await sessions.new.call("counterparts", { against, function: name, demangle }, signal);
      if (!sessions.old.opened) await sessions.old.open();
      const draw = (side: Side) => sessions[side].call("cfg", { function: map[side], demangle }, signal);
      const [old, fresh] = await Promise.all([draw("old"), draw("new")]);
      this.echo = {};
      return { map, old, new: fresh };
    },
  });

  async #compare({ file, role }: Counterpart) {
    const { subject } = this;
    const other = { file, companions: [] };
    const [before, after] = role === "original" ? [other, subject.input] : [subject.input, other];
    const redraw = () => this.requestUpdate();
    const sessions = { old: subject.fork(redraw, before), new: subject.fork(redraw, after) };
    this.#sessions = sessions;
    await sessions.new.open();
    const against = await sessions.new.numberOf(before.file);
    const check = await sessions.new.call("check", { against, only: ["rewrite"] });
    // Places are in the rewritten file, and only the subject has views to show them in.
    return { against, check, info: role === "original" ? await sessions.new.call("info", {}) : undefined };
  }

  #setCounterpart(counterpart: Counterpart | undefined) {
    this.amend({ function: undefined });
    this.subject.attach({ counterpart });
  }

  protected override render() {
    const { counterpart, fileName } = this.subject;
    if (!counterpart) {
      return html`<section class="page">
        <h2>Was this file rewritten correctly?</h2>
        <p>
          Give the file that BOLT, Elfwright or another tool made it from. Every function that moved is walked in both,
          instruction by instruction, and every pointer into moved code is accounted for.
        </p>
        ${fileWell("Drop the original here.", "Choose the original", ([file]) => this.#setCounterpart(file && { file, role: "original" }))}
      </section>`;
    }
    const { file, role } = counterpart;
    const busy = Object.values(this.#sessions ?? {}).find((session) => session.busy);
    const [before, after] = role === "original" ? [file.name, fileName] : [fileName, file.name];
    return html`
      <div class="toolbar">
        <span class="name">${visible(after)}</span><span class="quiet">against its original,</span><span class="name">${visible(before)}</span>
        ${busy && this.#against ? progressNotice("Reading", busy.progress, () => busy.cancel()) : nothing}
        <button class="end" @click=${() => this.#setCounterpart({ file, role: role === "original" ? "rewritten" : "original" })}>Swap</button>
        <button @click=${() => this.#setCounterpart(undefined)}>Choose another</button>
      </div>
      ${this.#comparison.render({
        pending: () =>
          html`<div class="banner">${progressNotice("Comparing", this.#sessions?.new.progress, () => this.#sessions?.new.cancel())}</div>`,
        error: (error) => failureNotice(error, () => this.#comparison.run()),
        complete: (result) => result && this.#renderResult(result.check, result.info),
      })}
    `;
  }

  #renderResult(check: Check, info: Info | undefined) {
    const choose = ({ detail: { row, cause } }: CustomEvent<Choice<ChangedFunction>>) =>
      this.amend({ function: row.new }, cause === "click");
    const report = html`<section class="page" aria-label="Findings of the comparison" tabindex="0" @move=${(event: Event) => event.stopPropagation()}>
      ${checkNotice(check, "The rewrite is wrong.")}<ew-report .subject=${this.subject} .check=${check} .info=${info}></ew-report>
    </section>`;
    return html`<div class="row">
      <section class="column side narrow" aria-label="Changed functions" @choose=${choose}>
        <div class="toolbar">${menu("Verdict", STATUSES, this.place.status, (status) => this.amend({ status }))}</div>
        <div class="column">${this.#list.render()}</div>
        <div class="caption">${this.#list.renderCount()}</div>
      </section>
      <div class="column">${this.place.function ? renderTask(this.#graphs, (graphs) => this.#renderGraphs(graphs)) : report}</div>
    </div>`;
  }

  #renderGraphs({ map, ...graphs }: { map: Counterparts } & Record<Side, CFG>) {
    const pane = (side: Side, other: Side, title: string) => {
      const echo = ({ detail }: CustomEvent<number | undefined>) => {
        const block = map.blocks?.find((pair) => pair[side] === detail)?.[other];
        this.echo = { ...this.echo, [other]: graphs[other].blocks?.[block ?? -1]?.address };
      };
      return html`<section class="column" aria-label=${title}>
        <h3 class="caption">${title}, at ${visible(map[side])}</h3>
        <ew-graph .cfg=${graphs[side]} .address=${this.echo[side]} @block=${echo}></ew-graph>
      </section>`;
    };
    return html`
      <div class="toolbar">
        <h2 class="name">${visible(map.name)}</h2><span class="badge ${TONES[map.status]}">${map.status}</span>
        <button class="end" @click=${() => this.step({ function: undefined })}>Back to the findings</button>
      </div>
      ${map.reason ? html`<p class="banner ${TONES[map.status]}">${sentence(map.reason)}</p>` : nothing}
      <div class="row graphs">${pane("old", "new", "Original")}${pane("new", "old", "Rewritten")}</div>
    `;
  }
}
