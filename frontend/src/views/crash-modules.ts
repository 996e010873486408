// The modules of a crash, and the ways to supply what they lack.
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { type CrashModule, Failure, type Progress, type WantedFile } from "../../../jsbridge/src";
import type { Batch } from "../batch";
import { fileWell } from "../controls";
import { PageElement } from "../element";
import { fetchFile, parseUrl } from "../network";
import { LISTED, problemsNotice, progressNotice, unlistedNotice } from "../notices";
import type { Origin } from "../place";
import { visible } from "../text";
import type { Workspace } from "../workspace";

/** The core calls a member of an archive by the archive's name, a slash and the member's path. */
export function originOfModule(module: CrashModule | undefined, batch: Batch): Origin | undefined {
  const { file, missing } = module ?? {};
  const given = batch.files.find(({ file: { name } }) => file === name || file?.startsWith(`${name}/`));
  if (!given || missing?.includes("code")) return undefined;
  return { ...batch.originOf(given), member: file?.slice(given.file.name.length + 1) || undefined };
}

function renderModule({ name, path, buildId, file, matchedBy, missing, rejected = [], hasFrames }: CrashModule) {
  return html`<tr>
    <th scope="row" class="mono" title=${visible(path)}>${visible(name)}</th>
    <td class="mono quiet">${buildId}</td>
    <td>
      ${matchedBy === "core" ? "Read from the core" : file && html`<code>${visible(file)}</code>, matched by ${matchedBy}`}
      ${missing ? html`<span class="badge ${hasFrames ? "warning" : ""}">missing: ${missing.join(", ")}</span>` : nothing}
      ${rejected.map((other) => html`<div class="quiet">Not used: ${visible(`${other.file}: ${other.reason}`)}</div>`)}
    </td>
  </tr>`;
}

export function renderModules(modules: CrashModule[], workspace: Workspace) {
  const wanted = modules.flatMap((module) => module.wanted ?? []);
  const sorted = modules.toSorted((a, b) => Number(b.hasFrames ?? false) - Number(a.hasFrames ?? false));
  // The widget's frame has no origin, and may make no request.
  const mayFetch = wanted.length > 0 && origin !== "null";
  return html`<section aria-label="Modules">
    <h3>Modules</h3>
    <table class="modules">${sorted.slice(0, LISTED).map(renderModule)}</table>
    ${unlistedNotice(modules.length, "crash")}
    ${fileWell("Drop the program, its libraries, debug files or debug packages here", "Add files", (files) => workspace.attach(files))}
    ${mayFetch ? html`<ew-debuginfod .workspace=${workspace} .wanted=${wanted}></ew-debuginfod>` : nothing}
  </section>`;
}

/** Asks a debuginfod server for files, once the user has pressed a button that names it. The core checks their build ids. */
@customElement("ew-debuginfod")
export class Debuginfod extends PageElement {
  @property({ attribute: false }) workspace!: Workspace;
  @property({ attribute: false }) wanted: WantedFile[] = [];

  @state() private address = "";
  @state() private problems: string[] = [];
  @state() private download: { progress?: Progress; request: AbortController } | undefined;

  get #server(): URL | undefined {
    try {
      return /^https?:\/\//.test(this.address) ? parseUrl(this.address.replace(/\/*$/, "/")) : undefined;
    } catch {
      return undefined; // half typed
    }
  }

  async #ask(server: URL) {
    const request = new AbortController();
    const report = (progress?: Progress) => {
      this.download = { progress, request };
    };
    const [files, problems]: [File[], string[]] = [[], []];
    for (const { buildId, artifact, name } of this.wanted) {
      try {
        report();
        const file = await fetchFile(new URL(`buildid/${buildId}/${artifact}`, server), request.signal, report);
        files.push(new File([file], name));
      } catch (error) {
        if (request.signal.aborted) break;
        problems.push(`${name}: ${Failure.from(error).message}`);
      }
    }
    [this.download, this.problems] = [undefined, problems];
    await this.workspace.attach(files);
    if (problems.length > 0 && files.length > 0) this.workspace.say({ warning: problems.join("; ") });
  }

  protected override render() {
    const server = this.#server;
    const type = ({ target }: Event) => {
      this.address = (target as HTMLInputElement).value.trim();
    };
    const { download } = this;
    return html`<p class="debuginfod">
        <input type="url" aria-label="A debuginfod server" placeholder="A debuginfod server's URL" @input=${type} />
        <button ?disabled=${!server || Boolean(download)} @click=${() => server && this.#ask(server)}>
          Ask ${server?.host ?? "it"} for what is missing
        </button>
        ${download ? progressNotice("Fetching", download.progress, () => download.request.abort()) : nothing}
        <span class="quiet">The server will see the build ids; nothing else is sent.</span>
      </p>
      ${problemsNotice(this.problems)}`;
  }
}
