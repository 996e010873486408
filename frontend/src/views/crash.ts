import "./crash.css";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import type { Crash, CrashFrame, CrashThread, Variable } from "../../../jsbridge/src";
import { save } from "../controls";
import { link, ViewElement } from "../element";
import { LISTED, problemsNotice, renderTask, unlistedNotice } from "../notices";
import { rowNumber, type Target } from "../place";
import { sentence } from "../prose";
import { grouped, visible } from "../text";
import { originOfModule, renderModules } from "./crash-modules";

/** How many threads of a group are named. */
const NAMED_THREADS = 6;

function titleOf(group: CrashThread[], index: number): string {
  const labels = group.slice(0, NAMED_THREADS).map(({ id, name }) => [id || "", name].filter(Boolean).join(" "));
  const list = labels.filter(Boolean).join(", ") + (group.length > NAMED_THREADS ? "…" : "");
  if (group.length > 1) return `${grouped(group.length)} threads with one stack${list && `: ${list}`}`;
  return group[0]?.id ? `Thread ${list}` : `Stack ${index + 1}${list && `: ${list}`}`;
}

function marksOf({ inlined, signal, guessed, method, originalAddress }: CrashFrame) {
  const marks = [
    inlined && "inlined",
    signal && "signal handler called",
    method === "tail call" && method,
    originalAddress && `${originalAddress} in the original`,
  ];
  return html`${marks.map((mark) => (mark ? html`<span class="badge">${mark}</span>` : nothing))}
  ${guessed ? html`<span class="badge warning">guessed by ${method}</span>` : nothing}`;
}

function renderVariable(
  { name, type, argument, value, unavailable, members = [] }: Variable,
  isMember = false,
): unknown {
  return html`<tr class=${isMember ? "member" : ""}>
      <th scope="row" class="mono">${visible(name)}</th>
      <td class="mono quiet">${visible(type)}${argument ? html` <span class="badge">argument</span>` : nothing}</td>
      <td class=${value ? "mono" : "quiet"}>${visible(value ?? unavailable)}</td>
    </tr>
    ${members.map((member) => renderVariable(member, true))}`;
}

/** The stacks of a core dump or a backtrace, and the files that they need. */
@customElement("ew-crash")
export class CrashView extends ViewElement<"crash"> {
  /** The stacks that the user has opened. */
  #opened = new Set<number>();

  #crash = new Task(this, {
    args: () => [this.subject.batch.files] as const,
    task: async () => this.subject.call("crash", await this.#request()),
  });

  /** A core may hold secrets, so variables are read only for the frame that the user asks about. */
  #variables = new Task(this, {
    args: () => [this.subject.batch.files, rowNumber(this.place.thread), rowNumber(this.place.frame)] as const,
    task: async ([, thread, frame]) =>
      frame === undefined
        ? undefined
        : this.subject.call("crash", { ...(await this.#request()), thread, frame, maxFrames: 1 }),
  });

  /** The report comes first, since the core analyses the first that it finds. */
  async #request() {
    const { batch, given } = this.subject;
    const inputs = [];
    for (const { file } of [given, ...batch.files.filter((other) => other !== given)]) {
      inputs.push(await this.subject.numberOf(file));
    }
    return { inputs };
  }

  async #saveMarkdown() {
    save(new Blob([await this.subject.render("crash", await this.#request(), "markdown")]), "crash.md");
  }

  protected override render() {
    return renderTask(this.#crash, (crash) => {
      const groups = [...Map.groupBy(crash.threads ?? [], ({ group }) => group)];
      return html`<div class="crash" tabindex="0" role="group" aria-label="The crash">
        ${this.#renderSummary(crash)} ${problemsNotice(crash.problems)}
        ${groups.slice(0, LISTED).map(([index, threads]) => this.#renderStack(crash, threads, index, groups.length))}
        ${unlistedNotice(groups.length, "crash")} ${renderModules(crash.modules ?? [], this.workspace)}
      </div>`;
    });
  }

  #renderSummary({ format, process, pid, signal, cause, instruction }: Crash) {
    const what = format === "core" ? `Core dump of ${process}, process ${pid}` : `Backtrace (${format})`;
    const fault = signal?.address ? ` at address ${signal.address}` : "";
    return html`<section class="summary" aria-label="Summary">
      <h2>${visible(signal ? `${what}: ${signal.name}${fault}` : what)}</h2>
      <button @click=${this.#saveMarkdown}>Save as Markdown</button>
      ${cause ? html`<p><strong>Likely cause.</strong> ${sentence(cause.message)}</p>` : nothing}
      ${
        instruction
          ? html`<p><strong>Instruction.</strong> <code>${visible(instruction.text ?? instruction.bytes)}</code>
              <span class="quiet">at ${instruction.address}</span></p>`
          : nothing
      }
    </section>`;
  }

  /** Of many stacks only the first is open, and the others are drawn when they are opened. */
  #renderStack(crash: Crash, threads: CrashThread[], index: number, stacks: number) {
    const [thread] = threads;
    if (!thread) return nothing;
    const chosen = this.place.thread === `${thread.id}`;
    const isOpen = index === 0 || stacks <= 8 || chosen || this.#opened.has(index);
    const open = ({ target }: Event) => {
      if ((target as HTMLDetailsElement).open && !isOpen) this.#open(index);
    };
    const top = thread.frames?.find((frame) => frame.function)?.function;
    return html`<details class="stack" ?open=${isOpen} @toggle=${open}>
      <summary>${visible(titleOf(threads, index))} ${isOpen ? nothing : html`<span class="quiet mono">${visible(top)}</span>`}</summary>
      ${isOpen ? this.#renderFrames(crash, thread) : nothing}
    </details>`;
  }

  #open(index: number) {
    this.#opened.add(index);
    this.requestUpdate();
  }

  #renderFrames(crash: Crash, thread: CrashThread) {
    const { omitted = 0, stopped, registers } = thread;
    const frames = thread.frames ?? [];
    // A runaway recursion is told by its first frames, and its origin by the last.
    const [first, last] = [200, 32];
    const shown = frames.length > first + last ? [...frames.slice(0, first), ...frames.slice(-last)] : frames;
    const gap = html`<li class="quiet">${grouped(frames.length - shown.length + omitted)} frames are left out</li>`;
    return html`<ol aria-label="Frames">
        ${shown.map((frame, i) => html`${i === first && shown !== frames ? gap : nothing}${this.#renderFrame(crash, thread, frame)}`)}
      </ol>
      ${stopped ? html`<p class="quiet">The stack ends early: ${visible(stopped)}.</p>` : nothing}
      ${
        registers
          ? html`<details class="registers">
              <summary>Registers of thread ${thread.id}</summary>
              <dl class="mono">${registers.map(({ name, value }) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
            </details>`
          : nothing
      }`;
  }

  #renderFrame(crash: Crash, thread: CrashThread, frame: CrashFrame) {
    const { index, address, module, file, line, moduleIndex, site } = frame;
    const origin = originOfModule(crash.modules?.[moduleIndex ?? -1], this.subject.batch);
    const target: Target | undefined = origin && site ? { origin, to: { locate: { at: site } } } : undefined;
    const isChosen = this.place.frame === `${index}` && this.place.thread === `${thread.id}`;
    const choose = () =>
      this.step(isChosen ? { thread: "", frame: "" } : { thread: `${thread.id}`, frame: `${index}` });
    const hasVariables = crash.format === "core" && line > 0;
    return html`<li>
      <span class="number quiet mono">#${index}</span>
      <div>
        ${link(frame.function || "??", target)} ${marksOf(frame)}
        <div class="quiet mono">${visible([file && `${file}:${line}`, module, address].filter(Boolean).join(" · "))}</div>
        ${isChosen ? this.#renderVariables() : nothing}
      </div>
      <span>
        ${hasVariables ? html`<button class="link" aria-expanded=${isChosen} @click=${choose}>Variables</button>` : nothing}
      </span>
    </li>`;
  }

  #renderVariables() {
    return renderTask(this.#variables, ({ variables, problems }) => {
      if (!variables)
        return problemsNotice(problems?.filter((problem) => !this.#crash.value?.problems?.includes(problem)));
      if (!variables.rows?.length) return html`<p class="quiet">The function has no variables here.</p>`;
      return html`<table class="variables" aria-label="Variables">${variables.rows.map((row) => renderVariable(row))}</table>`;
    });
  }
}
