import { Task, TaskStatus } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { ref } from "lit/directives/ref.js";
import type { Optimized } from "../../../jsbridge/src";
import type { Given } from "../batch";
import { checkbox, fileWell, save } from "../controls";
import { link, ViewElement } from "../element";
import { failureNotice, LISTED, progressNotice } from "../notices";
import { placeAt } from "../place";
import { sentence } from "../prose";
import type { Session } from "../session";
import { byteSize, counted, grouped, visible } from "../text";
import { renderHotCode } from "./hotcode";

interface Product {
  file: Blob;
  report: Partial<Optimized>;
  debugFile?: Blob;
}

/** In a short window, a result appears below the visible part of the page. Lit calls this before it inserts the element. */
const reveal = (element?: Element) => requestAnimationFrame(() => element?.scrollIntoView({ block: "nearest" }));

/** Makes a file in a worker of its own, and offers it. */
class Job {
  #session: Session | undefined;
  /** The inputs of the last run. */
  #madeFrom = "";
  #task: Task<[], Product>;

  constructor(
    private readonly view: Rewrite,
    private readonly label: string,
    private readonly suffix: string,
    /** The result is withdrawn when these change. */
    private readonly inputs: () => unknown,
    make: (session: Session, debugName: string) => Promise<Product>,
  ) {
    this.#task = new Task(view, {
      autoRun: false,
      task: async () => {
        this.#session?.close();
        const session = view.subject.fork();
        this.#madeFrom = JSON.stringify(inputs());
        this.#session = session;
        try {
          await session.open();
          return await make(session, this.#debugName);
        } finally {
          session.close();
        }
      },
    });
  }

  get isRunning(): boolean {
    return this.#task.status === TaskStatus.PENDING && !this.#isStale;
  }

  get #name(): string {
    return `${this.view.subject.fileName}.${this.suffix}`;
  }

  /** The output's `.gnu_debuglink` holds this name. */
  get #debugName(): string {
    return `${this.#name}.debug`;
  }

  get #isStale(): boolean {
    return this.#madeFrom !== JSON.stringify(this.inputs());
  }

  start = () => this.#task.run();

  render() {
    if (this.#isStale) {
      this.#session?.close();
      this.#madeFrom = "";
      return nothing;
    }
    return this.#task.render({
      pending: () =>
        html`<div class="banner">${progressNotice(this.label, this.#session?.progress, () => this.#session?.cancel())}</div>`,
      error: (error) => failureNotice(error, this.start),
      complete: (product) => this.#renderProduct(product),
    });
  }

  #renderProduct({ file, report, debugFile }: Product) {
    const { subject, workspace } = this.view;
    const name = this.#name;
    const compare = () =>
      workspace.attach([new File([file], name)], ([made]) => ({
        origin: {
          ...subject.batch.originOf(made ?? subject.given),
          original: subject.given.id,
          originalMember: subject.input.member,
        },
        destination: { view: "compare" },
      }));
    return html`
      <div class="banner good" role="status">${report.problems?.map((note) => html`<p>${sentence(note)}</p>`)}</div>
      <div class="actions" ${ref(reveal)}>
        <button class="primary" @click=${() => save(file, name)}>Download ${visible(name)} (${byteSize(file.size)})</button>
        ${debugFile ? html`<button @click=${() => save(debugFile, this.#debugName)}>Save its debug file</button>` : nothing}
        <button @click=${() => save(new Blob([JSON.stringify(report)]), `${name}.json`)}>Save the report</button>
        ${report.hotCode ? html`<button @click=${compare}>Compare with the original</button>` : nothing}
        ${report.moved ? html`<span class="quiet">Make it executable with <code>chmod +x</code>.</span>` : nothing}
      </div>
      ${report.hotCode ? renderHotCode(report.hotCode) : nothing} ${renderLeft(report)}
    `;
  }
}

function renderLeft({ left }: Partial<Optimized>) {
  if (!left?.length) return nothing;
  const cut = left.length > LISTED ? `; these are the first ${grouped(LISTED)}, and the report lists them all` : "";
  return html`<details>
    <summary>${counted(left.length, "function")} left in place${cut}</summary>
    <ul>${left.slice(0, LISTED).map(
      ({ name, address, reason }) => html`<li>${link(name, placeAt(address))}
      <span class="quiet">${visible(reason)}</span></li>`,
    )}</ul>
  </details>`;
}

const patternsOf = (typed = "") => [typed.trim()].filter(Boolean);

/** Instruments and optimises a program, or resolves an object. */
@customElement("ew-rewrite")
export class Rewrite extends ViewElement<"rewrite"> {
  @state() private options = {
    atomic: false,
    keepBlockOrder: false,
    keepFunctionOrder: false,
    noSplit: false,
    keepPltCalls: false,
    hugePages: false,
  };
  @state() private texts: { counts?: string; uncounted?: string; unmoved?: string } = {};

  #kind = new Task(this, {
    args: () => [],
    task: async () => ({
      isObject: (await this.subject.info()).type.endsWith("REL"),
      ...(this.subject.rewritable ?? (await this.subject.call("rewritable", {}))),
    }),
  });

  get #countsPath(): string {
    return this.texts.counts ?? `/tmp/${this.subject.fileName.replace(/[^\w.+-]/g, "_")}.counts`;
  }

  #instrumentRequest = () => ({
    profile: this.#countsPath.trim(),
    atomic: this.options.atomic,
    skip: patternsOf(this.texts.uncounted),
  });

  #optimizeRequest = () => {
    const { atomic: _, ...options } = this.options;
    return { ...options, skip: patternsOf(this.texts.unmoved) };
  };

  #resolve = new Job(
    this,
    "Resolving",
    "resolved",
    () => null,
    (session) => session.produce("resolve", {}),
  );

  #instrument = new Job(this, "Instrumenting", "instrumented", this.#instrumentRequest, (session, debugFile) =>
    session.produce("instrument", { ...this.#instrumentRequest(), debugFile }),
  );

  #optimize = new Job(
    this,
    "Optimising",
    "optimized",
    () => [this.#optimizeRequest(), this.subject.profiles.map(({ id }) => id)],
    async (session, debugFile) => {
      const profiles = await Promise.all(this.subject.profiles.map(({ file }) => session.numberOf(file)));
      return session.produce("optimize", { ...this.#optimizeRequest(), profiles, debugFile });
    },
  );

  #onType(key: keyof Rewrite["texts"]) {
    return ({ target }: Event) => {
      this.texts = { ...this.texts, [key]: (target as HTMLInputElement).value };
    };
  }

  protected override render() {
    return html`<section class="page" aria-label="Rewrites" tabindex="0">
      ${this.#kind.render({
        error: (error) => failureNotice(error, () => this.#kind.run()),
        complete: ({ isObject, refusal }) => {
          if (isObject) return this.#renderResolve();
          if (refusal) return html`<p class="banner warning">${sentence(`this file ${refusal}`)}</p>`;
          return html`${this.#renderInstrument()}${this.#renderOptimize()}`;
        },
      })}
    </section>`;
  }

  #renderOption(key: keyof Rewrite["options"], label: string) {
    return checkbox(label, this.options[key], (on) => {
      this.options = { ...this.options, [key]: on };
    });
  }

  #renderSkip(key: keyof Rewrite["texts"]) {
    return html`<label>Skip functions that match <input @input=${this.#onType(key)} class="mono"
      placeholder="regular expression" spellcheck="false" /></label>`;
  }

  #renderResolve() {
    return html`<section class="card" aria-label="Resolve">
      <h2>Resolve</h2>
      <p class="quiet">Makes a copy of this object with its debug relocations applied, for a tool that does not apply them.</p>
      <p><button ?disabled=${this.#resolve.isRunning} @click=${this.#resolve.start}>Resolve</button></p>
      ${this.#resolve.render()}
    </section>`;
  }

  #renderInstrument() {
    return html`<section class="card" aria-label="Instrument">
      <h2>1. Instrument</h2>
      <p class="quiet">Makes a copy that counts its branches and calls. Run that on typical work to get a profile.</p>
      <div class="actions">
        <label>Each run adds its counts to
          <input @input=${this.#onType("counts")} class="mono path"
            title="An absolute path, on the machine that runs the copy" spellcheck="false"
            .value=${this.#countsPath} />
        </label>
        ${this.#renderSkip("uncounted")} ${this.#renderOption("atomic", "Use atomic counters, for exact counts with threads")}
        <button class="end" ?disabled=${this.#instrument.isRunning} @click=${this.#instrument.start}>Instrument</button>
      </div>
      ${this.#instrument.render()}
    </section>`;
  }

  #renderOptimize() {
    const { subject } = this;
    const profile = (given: Given) => {
      const { file } = given;
      const remove = () => this.workspace.detach(given);
      return html`<li><code>${visible(file.name)}</code> <span class="quiet">${byteSize(file.size)}</span>
        <button class="link" @click=${remove}>Remove</button></li>`;
    };
    return html`<section class="card" aria-label="Optimise">
      <h2>2. Optimise</h2>
      <p class="quiet">Makes a copy with the hot code packed together, and verifies it against this file.</p>
      ${fileWell("Drop counter files, perf.data, .fdata or YAML here.", "Choose profiles", (files) => this.workspace.attachProfiles(files))}
      ${subject.profiles.length > 0 ? html`<ul>${subject.profiles.map(profile)}</ul>` : nothing}
      <div class="actions">
        ${this.#renderSkip("unmoved")} ${this.#renderOption("keepBlockOrder", "Keep block order")}
        ${this.#renderOption("keepFunctionOrder", "Keep function order")} ${this.#renderOption("noSplit", "Do not split")}
        ${this.#renderOption("keepPltCalls", "Keep PLT calls")}
        ${this.#renderOption("hugePages", "Use huge pages")}
        <button class="end" ?disabled=${subject.profiles.length === 0 || this.#optimize.isRunning}
          @click=${this.#optimize.start}>Optimise</button>
      </div>
      ${this.#optimize.render()}
    </section>`;
  }
}
