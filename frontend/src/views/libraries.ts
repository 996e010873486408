import "./libraries.css";
import { Task } from "@lit/task";
import { html, nothing, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import type { Dependency, Deps, DepsRequest, LoadFault, SymbolUses } from "../../../jsbridge/src";
import type { Given } from "../batch";
import { fileWell, menu, type Options, searchBox } from "../controls";
import { link, ViewElement } from "../element";
import { tarOf } from "../folder";
import { problemsNotice, renderTask } from "../notices";
import { sentence } from "../prose";
import { counted, grouped, visible } from "../text";
import { linkToRule } from "./rule";

const LISTED_FAULTS = 200;

/** The value of the place's `root` that asks for none of the archives. */
const OWN = "own";

const STATUS_TONES: Record<string, string> = { missing: "error", unchecked: "note" };

interface Branch {
  row: Dependency;
  needs: Branch[];
}

/** The core lists a tree depth first. */
function branchesOf(rows: Dependency[]): Branch[] {
  const levels: Branch[][] = [[]];
  for (const row of rows) {
    const needs: Branch[] = [];
    levels[row.depth]?.push({ row, needs });
    levels[row.depth + 1] = needs;
  }
  return levels[0] ?? [];
}

function renderVerdict({ errors, objects, tree, libraries, bound, unchecked }: Deps) {
  if (!tree?.length) {
    const [tone, headline] =
      errors > 0 ? ["error", "It cannot"] : objects > 0 ? ["good", "It can"] : ["note", "It may"];
    return html`<p class="banner verdict ${tone}" role="status">
      <strong>${headline} be linked into a shared library.</strong> Checked ${counted(objects, "object")}.
    </p>`;
  }
  const [tone, headline] =
    errors > 0
      ? ["error", "It will not load."]
      : unchecked > 0
        ? ["note", "No problem was found in the files that you opened."]
        : ["good", "It loads."];
  return html`<p class="banner verdict ${tone}" role="status">
    <strong>${headline}</strong> Libraries found: ${grouped(libraries)}. Symbols bound: ${grouped(bound)}.
    ${unchecked > 0 ? `Expected on the target system, and not checked: ${grouped(unchecked)}.` : nothing}
  </p>`;
}

function renderSymbol({ name, definitions, references }: SymbolUses) {
  const provided = definitions?.map(
    ({ file, symbol, interposedBy }) => html`<tr>
      <td class="mono">${visible(file)}</td>
      <td class="mono">${visible(symbol)}</td>
      <td>${interposedBy ? html`<span class="badge warning">interposed</span> by <code>${visible(interposedBy)}</code>` : nothing}</td>
    </tr>`,
  );
  const needed = references?.map(
    ({ file, symbol, boundTo, weak }) => html`<tr>
      <td class="mono">${visible(file)}</td>
      <td class="mono">${visible(symbol)}</td>
      <td>${boundTo ? html`bound to <code>${visible(boundTo)}</code>` : html`<span class="badge">${weak ? "weak, unbound" : "unbound"}</span>`}</td>
    </tr>`,
  );
  const table = (title: string, rows: unknown[] | undefined) =>
    html`<table class="plain">
      <caption>${title} <code>${visible(name)}</code></caption>
      ${rows?.length ? rows : html`<tr><td class="quiet">None of the files that were found</td></tr>`}
    </table>`;
  return html`${table("Files that define", provided)}${table("Files that refer to", needed)}`;
}

/** The libraries that the loader would find for a file, and what keeps it from loading. */
@customElement("ew-libraries")
export class Libraries extends ViewElement<"libraries"> {
  /** The ELF files that came together, as one archive. */
  #loose: { files: Given[]; archive: File } | undefined;

  #deps = new Task(this, {
    args: () => [this.#root, this.place.symbol?.trim(), this.place.path?.trim(), this.demangle] as const,
    task: async ([root, symbol, path, demangle], { signal }) => {
      const request: DepsRequest = { symbol, demangle, libraryPath: path ? [path] : [] };
      if (root) request.root = await this.subject.numberOf(root);
      // Loose files have lost their directories, so all are taken to be on the path.
      if (root && root === this.#loose?.archive) request.libraryPath?.push("/");
      return this.subject.call("deps", request, signal);
    },
  });

  get #archives(): Given[] {
    const { batch, given } = this.subject;
    return batch.withRole("archive").filter(({ id }) => id !== given.id);
  }

  get #root(): File | undefined {
    const { subject, place } = this;
    const archive = this.#archives.find(({ id }) => id === place.root) ?? (place.root ? undefined : this.#archives[0]);
    const files = subject.batch.withRole("program", "rewritten");
    if (archive || subject.opened.members > 0 || files.length < 2) return archive?.file;
    if (this.#loose?.files.length !== files.length) {
      const entries = files.map(({ name, file }): [string, File] => [name, file]);
      this.#loose = { files, archive: tarOf("the files that you opened", entries) };
    }
    return this.#loose.archive;
  }

  protected override render() {
    const { root, symbol, path } = this.place;
    const roots: Options = [
      ...this.#archives.map(({ id, file }): Options[0] => [id, file.name]),
      [OWN, "No other root"],
    ];
    return html`
      <div class="toolbar">
        ${searchBox("Symbol", "A symbol's full name, to see which files define it and refer to it", symbol, (symbol) => this.amend({ symbol }))}
        ${searchBox("Library path", "Directories in the root, as in LD_LIBRARY_PATH", path, (path) => this.amend({ path }))}
        ${roots.length > 1 ? menu("Root", roots, root ?? roots[0]?.[0], (root) => this.step({ root })) : nothing}
      </div>
      <section class="page" aria-label="Libraries" tabindex="0">${renderTask(this.#deps, (deps) => this.#renderDeps(deps))}</section>
    `;
  }

  #renderDeps(deps: Deps) {
    const faults = deps.faults?.filter(({ severity }) => severity !== "skipped" || !deps.unchecked) ?? [];
    const unlisted = faults.length - LISTED_FAULTS;
    const attach = (files: File[]) => this.workspace.attach(files);
    return html`
      ${renderVerdict(deps)} ${problemsNotice(deps.problems)}
      ${faults.length > 0 ? html`<ul class="faults" aria-label="Faults">${faults.slice(0, LISTED_FAULTS).map(renderFault)}</ul>` : nothing}
      ${unlisted > 0 ? html`<p class="quiet">and ${grouped(unlisted)} more</p>` : nothing}
      ${deps.symbol ? renderSymbol(deps.symbol) : nothing}
      <ul class="libraries" aria-label="Tree of libraries">${branchesOf(deps.tree ?? []).map(this.#renderBranch)}</ul>
      ${deps.unchecked > 0 ? fileWell("To check the rest, drop the libraries here, or a system's root as a tar.", "Choose files", attach) : nothing}
    `;
  }

  #renderBranch = ({ row, needs }: Branch): TemplateResult => {
    const [repeated, first] = [needs.filter(({ row }) => row.repeated), needs.filter(({ row }) => !row.repeated)];
    const again = html`<li class="quiet">already loaded: <code>${visible(repeated.map(({ row }) => row.name).join(", "))}</code></li>`;
    return html`<li>
      ${row.status === "found" ? this.#renderFound(row) : renderAbsent(row)}
      ${needs.length > 0 ? html`<ul>${first.map(this.#renderBranch)}${repeated.length > 0 ? again : nothing}</ul>` : nothing}
    </li>`;
  };

  #renderFound({ name, path, rule, symbols, member }: Dependency) {
    const { origin } = this.subject;
    const target = member && member !== origin.member ? { origin: { ...origin, member } } : undefined;
    return html`<strong>${link(name, target)}</strong>
      ${path === name ? nothing : html`<code class="quiet">${visible(path)}</code>`}
      <span class="badge">${visible(rule)}</span>
      ${symbols > 0 ? html`<span class="quiet">${counted(symbols, "symbol")}</span>` : nothing}`;
  }
}

function renderAbsent({ name, status, reason, tried }: Dependency) {
  const places = tried?.map(
    ({ path, rule, reason }) => html`<tr>
      <td class="mono">${visible(path)}</td><td><span class="badge">${visible(rule)}</span></td><td class="quiet">${visible(reason)}</td>
    </tr>`,
  );
  return html`<details ?open=${status === "missing"}>
    <summary>
      <strong class="mono">${visible(name)}</strong> <span class="badge ${STATUS_TONES[status] ?? ""}">${status}</span>
      <span class="quiet">${visible(reason)}</span>
    </summary>
    ${places ? html`<table class="plain" aria-label="Paths that were tried">${places}</table>` : html`<p class="quiet">None of the search paths is among the files that you opened.</p>`}
  </details>`;
}

function renderFault({ rule, severity, file, subject, detail }: LoadFault) {
  return html`<li>
    <span class="badge ${severity}">${severity}</span> ${linkToRule(rule)} <code>${visible(file)}</code>
    <p>${subject ? html`<code>${visible(subject)}</code>: ${visible(detail)}.` : sentence(detail)}</p>
  </li>`;
}
