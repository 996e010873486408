import { html, nothing } from "lit";
import type { Check } from "../../jsbridge/src";
import { failureNotice, progressNotice } from "./notices";
import type { Subject, Verdict } from "./subject";
import { counted, grouped } from "./text";

/** The severities that occur, the worst first. */
function severities({ errors, warnings, notes }: Check) {
  return Object.entries({ error: errors, warning: warnings, note: notes }).filter(([, count]) => count > 0);
}

/** A badge with the number of findings, in the colour of the worst. */
export function tally(verdict: Verdict) {
  if (verdict.state === "running") return html`<span class="badge" title="Checking">…</span>`;
  if (verdict.state === "failed") return nothing;
  const worst = severities(verdict.check)[0]?.[0] ?? "good";
  return html`<span class="badge ${worst}">${grouped(verdict.check.findings?.length ?? 0)}</span>`;
}

export function verdictNotice(subject: Subject) {
  const { verdict } = subject;
  if (verdict.state === "failed") return failureNotice(verdict.failure, () => subject.check());
  if (verdict.state === "running") {
    return html`<div class="banner">${progressNotice("Checking", verdict.progress, () => subject.cancelCheck())}</div>`;
  }
  return checkNotice(verdict.check, "This file is faulty.");
}

export function checkNotice(check: Check, ifFaulty: string) {
  const counts = severities(check).map(([severity, count]) => counted(count, severity));
  const [tone, headline] =
    check.errors > 0 ? ["error", ifFaulty] : [check.warnings > 0 ? "warning" : "good", "No error was found."];
  return html`<p class="banner verdict ${tone}" role="status">
    <strong>${headline}</strong> ${counts.length > 0 ? `${new Intl.ListFormat("en-GB").format(counts)}.` : nothing}
  </p>`;
}
