import "./btf.css";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import type { Access, AccessResult, AccessTable } from "../../../jsbridge/src";
import { checkbox, fileWell } from "../controls";
import { link, ViewElement } from "../element";
import { LISTED, renderTask, unlistedNotice } from "../notices";
import { placeAt } from "../place";
import { counted, visible } from "../text";

const TONES: Record<string, string> = {
  failed: "error",
  conditional: "warning",
  uncertain: "warning",
  guarded: "note",
};

function renderResult({ status, value, reason }: AccessResult, local: string | undefined) {
  const tone = TONES[status];
  const verdict = tone
    ? html`<span class="badge ${tone}">${status}</span>`
    : html`<span class=${value !== local ? "changed" : ""}>${value ?? status}</span>`;
  return html`<td>${verdict}${reason ? html`<div class="reason">${visible(reason)}</div>` : nothing}</td>`;
}

function renderAccess({ kind, subject, source, address, function: name, local, results }: Access) {
  const place = source ? `${source.file.replace(/.*\//s, "")}:${source.line}` : name;
  return html`<tr>
    <td title=${visible(source?.text)}>${link(place, placeAt(address))}</td>
    <td class="quiet">${kind}</td>
    <td>${visible(subject)}</td>
    <td>${local}</td>
    ${results?.map((result) => renderResult(result, local))}
  </tr>`;
}

function renderTable({ kernels, accesses, needs }: AccessTable, onlyMissing: boolean) {
  const all = [...(needs ?? []), ...(accesses ?? [])];
  const rows = all.filter(({ results }) => !onlyMissing || results?.some(({ status }) => status !== "ok"));
  const renderKernel = (name: string, column: number) => {
    const count = (wanted: string) => all.filter(({ results }) => results?.[column]?.status === wanted).length;
    const [tone, verdict] = count("failed")
      ? ["error", counted(count("failed"), "failure")]
      : count("conditional")
        ? ["warning", "up to the loader"]
        : count("uncertain")
          ? ["warning", "uncertain"]
          : ["good", "fits"];
    return html`<th scope="col">${visible(name)} <span class="badge ${tone}">${verdict}</span></th>`;
  };
  return html`<table>
      <tr><th>Source</th><th>Kind</th><th>Access</th><th>Object</th>${kernels?.map(renderKernel)}</tr>
      ${rows.slice(0, LISTED).map(renderAccess)}
    </table>
    ${rows.length === 0 ? html`<p class="quiet">There are no CO-RE relocations to show.</p>` : nothing} ${unlistedNotice(rows.length, "check --kernel")}`;
}

/** What each CO-RE access of a BPF object becomes on each kernel that was dropped with it. */
@customElement("ew-kernels")
export class Kernels extends ViewElement<"kernels"> {
  #table = new Task(this, {
    args: () => [],
    task: async (_, { signal }) => this.subject.call("accesses", { kernel: await this.subject.kernelsIn() }, signal),
  });

  protected override render() {
    const onlyMissing = Boolean(this.place.missing);
    const prompt = "Drop kernels to try this object on: vmlinux, vmlinuz, or a copy of /sys/kernel/btf/vmlinux.";
    return html`<section class="sheet" aria-label="Accesses by kernel" tabindex="0">
      ${fileWell(prompt, "Add kernels", (files) => this.workspace.attach(files))}
      ${checkbox("Only what some kernel lacks", onlyMissing, (on) => this.amend({ missing: on ? "on" : "" }))}
      ${renderTask(this.#table, (table) => renderTable(table, onlyMissing))}
    </section>`;
  }
}
