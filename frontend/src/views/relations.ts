// What a function calls and is called by, and how it is unwound.
import { html, nothing } from "lit";
import type { ExceptionTable, FDE, FunctionLink, ListFDE, ListFunction } from "../../../jsbridge/src";
import { link } from "../element";
import { LISTED, problemsNotice, unlistedNotice } from "../notices";
import { calleeAt, placeAt } from "../place";
import { counted, visible } from "../text";
import { fact } from "./facts";

const address = (at: string | undefined) => link(at, placeAt(at));

export function renderCalls({ rows: [found], problems }: ListFunction) {
  const list = (noun: string, all: FunctionLink[] = []) => html`<div>
    <h3>${counted(all.length, noun)}</h3>
    <ul class="names">${all.slice(0, LISTED).map(({ name, address }) => html`<li>${link(name, calleeAt(address ?? name))}</li>`)}</ul>
    ${unlistedNotice(all.length, "functions --calls")}
  </div>`;
  return html`${problemsNotice(problems)}
    <div class="pair">${list("caller", found?.calls?.callers)}${list("callee", found?.calls?.callees)}</div>`;
}

export function renderFrames({ rows, problems }: ListFDE) {
  return html`${problemsNotice(problems)}${rows.map(renderFrame)}`;
}

function renderFrame(fde: FDE) {
  const entry = `${fde.table}+${fde.offset}`;
  const isSigned = fde.rows?.some(({ signing }) => signing);
  return html`
    <dl class="facts">
      ${fact("FDE", entry, placeAt(entry))} ${fact("Covers", `${fde.start}..${fde.end}`, placeAt(fde.start))}
      ${fact("Augmentation", fde.augmentation)} ${fact("Key", fde.key)}
      ${fact("Personality", fde.personality, placeAt(fde.personality))}
    </dl>
    ${problemsNotice(fde.problems)}
    <table>
      <tr><th>From</th><th>CFA</th>${isSigned ? html`<th>Return address</th>` : nothing}<th>Saved registers</th></tr>
      ${fde.rows?.slice(0, LISTED).map(
        ({ start, cfa, signing, registers }) => html`<tr>
          <td>${address(start)}</td><td>${cfa}</td>${isSigned ? html`<td>${signing ?? "not signed"}</td>` : nothing}
          <td>${registers?.map(({ register, rule }) => `${register}=${rule}`).join(" ")}</td>
        </tr>`,
      )}
    </table>
    ${unlistedNotice(fde.rows?.length, "unwind")}
    ${fde.exceptions ? renderExceptions(fde.exceptions) : nothing}
  `;
}

function renderExceptions({ callSites }: ExceptionTable) {
  return html`<table>
    <tr><th>Calls from</th><th>Up to</th><th>Land at</th><th>Actions</th></tr>
    ${callSites?.slice(0, LISTED).map(
      ({ start, end, landingPad, actions }) =>
        html`<tr>
            <td>${address(start)}</td><td>${address(end)}</td><td>${address(landingPad)}</td><td>${visible(actions?.join(", "))}</td>
          </tr>`,
    )}
  </table>
  ${unlistedNotice(callSites?.length, "unwind")}`;
}
