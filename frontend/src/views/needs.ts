// What a linked file asks of the system that it runs on, and how it is protected there.
import { html, nothing } from "lit";
import type { Info, Protection, Requirement } from "../../../jsbridge/src";
import { link } from "../element";
import { withFlags } from "../prose";
import { grouped, visible } from "../text";

const SHOWN_SYMBOLS = 4;

function renderRequirement({ library, release, versions, symbols }: Requirement) {
  const unlisted = (symbols?.length ?? 0) - SHOWN_SYMBOLS;
  const show = (version: string) => link(version, { view: "symbols", table: ".dynsym", name: `@${version}` });
  return html`<dt>Oldest ${library}</dt>
    <dd>
      <strong>${library === "libstdc++" ? `that of GCC ${release}` : release}</strong>, for
      ${versions?.map((version) => html`${show(version)} `)}
      ${symbols?.slice(0, SHOWN_SYMBOLS).map((name) => html`<div class="mono quiet">${visible(name)}</div>`)}
      ${unlisted > 0 ? html`<div class="quiet">and ${grouped(unlisted)} more</div>` : nothing}
    </dd>`;
}

/** Entries of a description list. */
export function requirementFacts({ requires, isaLevel }: Info) {
  return html`${requires?.map(renderRequirement)}
  ${isaLevel ? html`<dt>Instruction set</dt><dd class="mono">${isaLevel}</dd>` : nothing}`;
}

const TONES: Record<string, string> = { yes: "good", risk: "warning" };

function renderProtection({ name, state, detail }: Protection) {
  return html`<tr>
    <th scope="row">${name}</th>
    <td><span class="badge ${TONES[state] ?? ""}">${state}</span></td>
    <td class="quiet">${withFlags(detail)}</td>
  </tr>`;
}

export function renderHardening({ hardening }: Info) {
  if (!hardening) return nothing;
  return html`<table class="plain"><caption>Hardening</caption>${hardening.map(renderProtection)}</table>`;
}

export function renderVersions({ versions }: Info) {
  if (!versions) return nothing;
  const rows = versions.map(
    ({ name, library, symbols }) => html`<tr>
      <th scope="row">${link(name, { view: "symbols", table: ".dynsym", name: `@${name}` })}</th>
      <td>${grouped(symbols)}</td>
      <td class="quiet">${library ? `needed of ${visible(library)}` : "defined here"}</td>
    </tr>`,
  );
  return html`<details>
    <summary>Symbol versions (${grouped(versions.length)})</summary>
    <table class="plain">${rows}</table>
  </details>`;
}
