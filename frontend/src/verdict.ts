import { html, nothing } from "lit";
import type { Check } from "../../jsbridge/src";
import { link } from "./element";
import type { Examination } from "./examination";
import { failureNotice, progressNotice } from "./notices";
import type { Target } from "./place";
import type { Original, Subject } from "./subject";
import { counted, grouped } from "./text";

/** The severities that occur, the worst first. */
function severities({ errors, warnings, notes }: Check) {
  return Object.entries({ error: errors, warning: warnings, note: notes }).filter(([, count]) => count > 0);
}

export const isWhole = ({ examinations }: Subject) =>
  examinations.every(({ isRunning, failure }) => !isRunning && !failure);

/** A badge with the number of findings, in the colour of the worst. */
export function tally(subject: Subject) {
  const { verdict, examinations } = subject;
  const isRunning = examinations.some(({ isRunning }) => isRunning);
  const count = verdict?.findings?.length ?? 0;
  if (!verdict || (count === 0 && !isWhole(subject))) {
    return isRunning ? html`<span class="badge" title="Checking">…</span>` : nothing;
  }
  return html`<span class="badge ${severities(verdict)[0]?.[0] ?? "good"}">${grouped(count)}${isRunning ? "…" : nothing}</span>`;
}

/** Says how far an examination has come, or why it failed; and nothing once it is done. */
export function examinationNotice({ label, progress, isRunning, failure, run, cancel }: Examination) {
  if (failure) return failureNotice(failure, run);
  return isRunning ? html`<div class="banner">${progressNotice(label, progress, cancel)}</div>` : nothing;
}

/** A file is called free of errors only once every examination has ended well. */
export function verdictNotice(subject: Subject) {
  const { verdict, comparison, original } = subject;
  const headline = comparison?.check?.errors ? "The rewrite is wrong." : "This file is faulty.";
  return html`
    ${verdict && (verdict.errors > 0 || isWhole(subject)) ? checkNotice(verdict, headline) : nothing}
    ${subject.examinations.map(examinationNotice)}
    ${
      original
        ? html`<p class="original">
            ${link(nameOf(original), { view: "compare" })} is assumed to be the original.
            ${swapButton(subject, original)}
          </p>`
        : nothing
    }
  `;
}

export function checkNotice(check: Check, ifFaulty: string) {
  const counts = severities(check).map(([severity, count]) => counted(count, severity));
  const [tone, headline] =
    check.errors > 0 ? ["error", ifFaulty] : [check.warnings > 0 ? "warning" : "good", "No error was found."];
  return html`<p class="banner verdict ${tone}" role="status">
    <strong>${headline}</strong> ${counts.length > 0 ? `${new Intl.ListFormat("en-GB").format(counts)}.` : nothing}
  </p>`;
}

export function nameOf({ given, member }: Original): string {
  return member ?? given.file.name;
}

/** The rewritten file is always the one on show, since the places of findings are in it. So a swap shows the other file. */
export function swapButton(subject: Subject, { batch, given, member }: Original, to?: Target) {
  const origin = { ...batch.originOf(given), member, original: subject.given.id, originalMember: subject.input.member };
  return link("Swap them", { origin, to }, "");
}
