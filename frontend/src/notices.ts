// What any view says when it cannot show everything.
import { type Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { Failure, type FailureKind, type Progress } from "../../jsbridge/src";
import { link } from "./element";
import type { Offer } from "./place";
import { sentence } from "./prose";
import { grouped, visible } from "./text";

const ADVICE: Partial<Record<FailureKind, string>> = {
  memory: "A browser gives WebAssembly less than 4 GB. The elfwright command does the same job without that limit.",
  internal: "This is a fault in Elfwright, not in your file.",
};

export function failureNotice(error: unknown, retry?: () => void) {
  const { kind, message } = Failure.from(error);
  const [summary = "", ...trace] = kind === "internal" ? message.split("\n") : [message];
  const canRetry = retry && kind !== "input" && kind !== "changed";
  return html`<div class="banner failure ${kind === "cancelled" ? "" : "error"}" role="alert">
    <p>
      ${sentence(summary)} ${ADVICE[kind]}
      ${canRetry ? html`<button class="link" @click=${retry}>Try again</button>` : nothing}
    </p>
    ${trace.length > 0 ? html`<details><summary>Stack</summary><pre>${trace.map(visible).join("\n")}</pre></details>` : nothing}
  </div>`;
}

export function problemsNotice(problems: string[] = []) {
  if (problems.length === 0) return nothing;
  return html`<div class="banner warning problems" role="status" tabindex="0">
    ${problems.map((problem) => html`<p>${sentence(problem)}</p>`)}
  </div>`;
}

export function offersNotice(offers: Offer[]) {
  return html`<section class="banner note offers" aria-label="Matches for that name" tabindex="0">
    <p>Several have that name. Choose one:</p>
    <ul>${offers.map(({ name, detail, target }) => html`<li>${link(name, target)} <span class="quiet">${visible(detail)}</span></li>`)}</ul>
  </section>`;
}

/** A list that is not a grid has an element for each item, and a browser stalls on many thousands. */
export const LISTED = 2000;

/** Says what was left out of a list that was cut at `LISTED`, and which command shows it. */
export function unlistedNotice(total: number | undefined, command: string) {
  if ((total ?? 0) <= LISTED) return nothing;
  return html`<p class="quiet">
    These are the first ${grouped(LISTED)} of ${grouped(total ?? 0)}: <code>elfwright ${command}</code> lists all.
  </p>`;
}

export function progressNotice(label: string, progress: Progress | undefined, cancel: () => void) {
  const stage = visible(progress?.stage);
  const saysLabel = stage.startsWith(`${label.toLowerCase()} `);
  return html`<span class="progress">
    <span>${label}${saysLabel ? stage.slice(label.length) : stage ? `: ${stage}` : "…"}</span>
    ${
      progress
        ? html`<progress aria-label=${label} max=${progress.total} value=${progress.done}></progress>`
        : html`<progress aria-label=${label}></progress>`
    }
    <button class="link" @click=${cancel}>Cancel</button>
  </span>`;
}

/** A task's value, unless that answers an earlier question: `Task.value` outlasts a change of arguments, and a failure. */
export function answerOf<Args extends readonly unknown[], Value>(task: Task<Args, Value>): Value | undefined {
  return task.status === TaskStatus.COMPLETE ? task.value : undefined;
}

/** Shows a task's failure, or its answer. */
export function renderTask<Args extends readonly unknown[], Value>(
  task: Task<Args, Value>,
  render: (value: NonNullable<Value>) => unknown,
) {
  if (task.status === TaskStatus.ERROR) return failureNotice(task.error, () => task.run());
  const answer = answerOf(task);
  return answer ? render(answer) : nothing;
}
