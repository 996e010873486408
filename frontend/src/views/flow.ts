import "../graph";
import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { CFG, OverlayRequest } from "../../../jsbridge/src";
import { fileWell, menu, type Options, save } from "../controls";
import { ViewElement } from "../element";
import type { Selection } from "../graph";
import { answerOf, failureNotice, problemsNotice, renderTask } from "../notices";
import { calleeAt, rowNumber } from "../place";
import { counted, visible } from "../text";

const OVERLAYS: Options = [
  ["", "No overlay"],
  ["unwind", "Unwind rows"],
  ["signing", "Signing state"],
  ["heat", "Profile heat"],
];

/** The control-flow graph of one function, with its overlays. */
@customElement("ew-flow")
export class Flow extends ViewElement<"code"> {
  @state() private failure: unknown;

  get #lacksProfile(): boolean {
    return this.place.overlay === "heat" && this.subject.profiles.length === 0;
  }

  async #request(): Promise<["cfg" | "overlay", OverlayRequest]> {
    const { subject, demangle } = this;
    const { function: name = "", overlay, syntax } = this.place;
    const plain = { function: name, syntax, demangle };
    if (!overlay || this.#lacksProfile) return ["cfg", plain as OverlayRequest];
    const profiles = await Promise.all(subject.profiles.map(({ file }) => subject.numberOf(file)));
    return ["overlay", { ...plain, overlay, profiles }];
  }

  #graph = new Task(this, {
    args: () => [
      this.place.function,
      this.place.overlay,
      this.place.syntax,
      this.demangle,
      this.subject.profiles.map(({ id }) => id).join(),
    ],
    task: async (_, { signal }) => {
      this.failure = undefined;
      return this.subject.call(...(await this.#request()), signal);
    },
  });

  /** A block cuts long lines, so the chosen instruction is also shown whole. */
  #instruction = new Task(this, {
    args: () => [this.place.address, this.place.syntax, this.demangle] as const,
    task: async ([address, syntax, demangle], { signal }) => {
      if (!address) return undefined;
      return (
        await this.subject.call("disasm", { function: address, from: address, syntax, demangle, limit: 1 }, signal)
      ).rows[0];
    },
  });

  #fail = (error: unknown) => {
    this.failure = error;
  };

  async #export(cfg: CFG, format: string) {
    save(
      await this.subject.render(...(await this.#request()), format),
      `${cfg.function.replace(/\W+/g, "_").slice(0, 80)}.${format}`,
    );
  }

  /** An instruction leads to the address that it names, or else to its row of the listing. */
  async #follow(address: string) {
    const [row] = (await this.subject.call("disasm", { function: address, from: address, limit: 1 })).rows;
    if (row?.target) this.emit("go", calleeAt(row.target));
    else this.step({ mode: "listing", address });
  }

  protected override render() {
    const cfg = answerOf(this.#graph);
    const attach = (files: File[]) => this.workspace.attachProfiles(files);
    const exporter = (format: string) =>
      html`<button ?disabled=${!cfg}
        @click=${() => cfg && this.#export(cfg, format).catch(this.#fail)}>Save ${format.toUpperCase()}</button>`;
    return html`
      <div class="toolbar slim">
        ${menu("Overlay", OVERLAYS, this.place.overlay, (overlay) => this.amend({ overlay }))}
        <span class="quiet">${cfg ? describe(cfg) : nothing}</span>
        <span class="end"></span>${exporter("svg")}${exporter("dot")}
      </div>
      ${this.#lacksProfile ? fileWell("This overlay needs a profile. Drop one here.", "Choose a profile", attach) : nothing}
      ${this.failure ? failureNotice(this.failure) : nothing}
      ${renderTask(this.#graph, (cfg) => this.#renderGraph(cfg))}
    `;
  }

  #renderGraph(cfg: CFG) {
    const doubts = cfg.flow?.doubts?.map(({ address, reason }) => `The graph is not exact at ${address}: ${reason}`);
    const follow = ({ detail }: CustomEvent<string>) => this.#follow(detail).catch(this.#fail);
    const select = ({ detail: { block, address } }: CustomEvent<Selection>) =>
      this.amend({ block: block?.toString(), address });
    const { address, block } = this.place;
    const instruction = answerOf(this.#instruction);
    return html`
      ${problemsNotice([...(cfg.problems ?? []), ...(doubts ?? [])])}
      <ew-graph .cfg=${cfg} .address=${address} .block=${rowNumber(block)} @select=${select} @instruction=${follow}></ew-graph>
      <p class="caption whole mono">${visible(instruction?.text)}</p>
    `;
  }
}

function describe({ flow }: CFG): string {
  const tables = flow?.tables?.length;
  return [counted(flow?.blocks ?? 0, "block"), tables && counted(tables, "jump table")].filter(Boolean).join(" · ");
}
