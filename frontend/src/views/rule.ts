// The manual's entry for a rule. It comes from the module, so it is there offline and in the widget too.
import { html, nothing } from "lit";
import type { Check, Finding, Rule } from "../../../jsbridge/src";
import { link } from "../element";
import { problemsNotice } from "../notices";
import { ruleText } from "../prose";
import { visible } from "../text";

const MEANINGS: Record<string, string> = {
  error: "The program will misbehave, or a correct reader gets a wrong answer.",
  warning: "Something in the file violates the specification, or is risky.",
  note: "Legal, and worth knowing.",
  skipped: "Elfwright could not examine something. This does not count against the file.",
};

export function ruleFacts({ expected, effect, origin, remedy }: Rule) {
  return Object.entries({ Expected: expected, Effect: effect, "Likely origin": origin, "What to do": remedy }).map(
    ([title, text]) => html`<dt>${title}</dt><dd>${ruleText(text)}</dd>`,
  );
}

export function linkToRule(rule: string) {
  return link(rule, { view: "findings", rule });
}

/** Points each finding at this page's own copy of the manual, if the readers of a pasted report can reach that. */
export function withManualLinks(check: Check): Check {
  const { protocol, hostname, origin, pathname } = location;
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(hostname);
  // The widget's frame has no origin, and its URL is not the page's.
  if (isLocal || window.origin === "null" || !protocol.startsWith("http")) return check;
  const manual = (rule: string) =>
    `${origin}${pathname}#${new URLSearchParams({ sample: "goto", view: "findings", rule })}`;
  return {
    ...check,
    findings: check.findings?.map((finding) => ({ ...finding, manual: manual(finding.rule) })) ?? null,
  };
}

/** One rule in full, and then the others of its family. */
export function renderRule(id: string, rules: Rule[]) {
  const rule = rules.find((rule) => rule.rule === id);
  if (!rule) return problemsNotice([`no rule is named ${id}`]);
  const [family] = id.split("/");
  const row = (other: Rule) =>
    html`<dt>${linkToRule(other.rule)}</dt><dd><span class="badge ${other.severity}">${other.severity}</span>
    ${ruleText(other.expected)}</dd>`;
  return html`
    <article class="card">
      <h2 class="mono">${id}</h2>
      <dl class="facts">
        <dt>Severity</dt><dd><span class="badge ${rule.severity}">${rule.severity}</span> ${MEANINGS[rule.severity]}</dd>
        ${ruleFacts(rule)}
      </dl>
    </article>
    <h2>The other ${family} rules</h2>
    <dl class="facts">${rules.filter((other) => other !== rule && other.rule.startsWith(`${family}/`)).map(row)}</dl>
  `;
}

/** What tells a finding from others of its rule, such as the kernel on which an access fails. */
export function causeOf({ cause }: Finding) {
  return cause ? html`<span class="quiet">(${visible(cause)})</span>` : nothing;
}
