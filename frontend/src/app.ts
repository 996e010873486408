import "./app.css";
import "./workbench";
import { html, nothing } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import moduleUrl from "../../dist/elfwright.wasm.xz?url";
import { Failure, type Progress } from "../../jsbridge/src";
import exerciseProfile from "../samples/exercise.fdata?url";
import exercise from "../samples/exercise.gz?url";
import { checkbox, menu, type Options, picked } from "./controls";
import { PageElement, Watcher } from "./element";
import { FragmentTrail } from "./fragment";
import { filesOf } from "./intake";
import logo from "./logo.svg";
import { compileModule } from "./module";
import { fetchFile, fetchOwn, fetchSample, parseUrl } from "./network";
import { failureNotice, progressNotice } from "./notices";
import type { Origin, Target } from "./place";
import { renderRemark } from "./remark";
import { type Sample, samples } from "./samples";
import { startSpares } from "./spares";
import { awaited, consent, guide, welcome } from "./start";
import type { Subject } from "./subject";
import { visible } from "./text";
import { warmUp } from "./warm-up";
import { Workspace } from "./workspace";

/** The frame of the page. It takes files in, and shows what the URL's fragment names. */
@customElement("ew-app")
export class App extends PageElement {
  /** URLs that wait for the user's consent. */
  @state() private asked: { urls: URL[]; agree(): void } | undefined;
  @state() private download: Progress | undefined;
  @state() private dragging = false;
  @state() private demangle = true;

  @query("header input[type=file]") private picker!: HTMLInputElement;

  #module = fetchOwn(moduleUrl).then(compileModule);
  #workspace: Workspace = new Workspace(
    this.#module,
    new FragmentTrail(() => this.#workspace.follow()),
    (origin, signal) => this.#fetch(origin, signal),
  );
  /** Aborted when the first file opens. */
  #idleness = new AbortController();

  constructor() {
    super();
    new Watcher(this, () => this.#workspace);
    // Only now, so that the copy for use offline comes from the browser's cache. The workspace reports a module that failed.
    this.#module.then(() => navigator.serviceWorker?.register("offline.js")).catch(console.warn);
    this.#module.then(startSpares, () => {});
    this.#warmUp().catch((error) => this.#idleness.signal.aborted || console.warn(error)); // it only saves time
    this.#listenForFiles();
    this.addEventListener("go", (event) => this.#workspace.go((event as CustomEvent<Target>).detail));
    this.#workspace.follow();
  }

  async #warmUp() {
    const files = await Promise.all([fetchSample(exercise, "exercise"), fetchSample(exerciseProfile, "profile")]);
    await warmUp(await this.#module, files, this.#idleness.signal);
  }

  #listenForFiles() {
    const endDrag = (event: DragEvent) => {
      if (event.type === "drop" || !event.relatedTarget) this.dragging = false;
    };
    this.addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      this.dragging = !event.defaultPrevented; // a view has a place of its own for this file
      event.preventDefault();
    });
    this.addEventListener("dragleave", endDrag);
    this.addEventListener("drop", endDrag, { capture: true });
    this.addEventListener("drop", (event) => this.#receive(event, event.dataTransfer));
    addEventListener("paste", (event) => {
      const text = event.clipboardData?.types.includes("Files") ? "" : event.clipboardData?.getData("text/plain");
      if (!text) this.#receive(event, event.clipboardData);
      else if (!(event.target instanceof HTMLInputElement)) this.#workspace.takeText(text);
    });
  }

  #receive(event: Event, transfer: DataTransfer | null) {
    const files = filesOf(transfer);
    if (files) event.preventDefault();
    files?.then(this.#take, (error) => this.#workspace.say({ failure: Failure.from(error) }));
  }

  #take = (files: File[]) => {
    this.#idleness.abort();
    return this.#workspace.take(files);
  };

  async #fetch({ sample: id, urls: texts = [] }: Origin, signal: AbortSignal): Promise<File[]> {
    const sample = samples.find((sample) => sample.id === id);
    if (sample) return Promise.all(Object.entries(sample.files).map(([name, url]) => fetchSample(url, name)));
    if (id) throw new Failure("input", `no sample is named ${id}`);
    const urls = texts.map(parseUrl);
    const report = (progress: Progress) => {
      this.download = progress;
    };
    await new Promise<void>((agree) => {
      this.asked = { urls, agree };
      signal.addEventListener("abort", () => agree());
    });
    if (this.asked?.urls === urls) this.asked = undefined;
    signal.throwIfAborted();
    return Promise.all(urls.map((url) => fetchFile(url, signal, report))).finally(() => {
      this.download = undefined;
    });
  }

  #goHome = () => this.#workspace.enter({ origin: {} });

  protected override updated() {
    const { subject, isOpen } = this.#workspace;
    if (subject) this.#idleness.abort();
    document.title = subject && isOpen ? `${visible(subject.opened.name)} · Elfwright` : "Elfwright";
  }

  protected override render() {
    const { subject, isOpen, isLoading } = this.#workspace;
    const setDemangle = (demangle: boolean) => {
      this.demangle = demangle;
    };
    return html`
      <header>
        <h1><button class="home" aria-label="Elfwright" @click=${this.#goHome}><img src=${logo} alt="" /><span>Elfwright</span></button></h1>
        ${this.#renderName()}
        <span class="end"></span>
        ${isOpen && subject?.hasELF ? checkbox("Demangle", this.demangle, setDemangle) : nothing}
        <button @click=${() => this.picker.click()}>Open…</button>
        <input type="file" multiple hidden @change=${(event: Event) => this.#take(picked(event))} />
      </header>
      <main>${subject && isOpen ? keyed(subject, this.#renderWorkbench(subject)) : this.#renderStart()}</main>
      <footer>
        <span>Your file never leaves this machine.</span>
        ${isLoading && !this.asked ? progressNotice("Loading", this.download, this.#goHome) : nothing}
        ${subject?.busy ? progressNotice("Reading", subject.progress, () => subject.cancel()) : nothing}
      </footer>
      <div class="veil" ?hidden=${!this.dragging}>Drop to open</div>
    `;
  }

  #renderName() {
    const workspace = this.#workspace;
    const { origin } = workspace.place;
    const [shown, ...namesakes] = workspace.files.find(origin);
    if (!shown || namesakes.length > 0) return nothing;
    const all = workspace.files.all.filter(({ given }) => given.role !== "profile" || given === shown.given);
    const choices: Options = all.map(({ given }) => [given.file.name, given.file.name]);
    const { name } = shown.given.file;
    const show = (label: string) => {
      const { batch, given } = all.find(({ given }) => given.file.name === label) ?? shown;
      workspace.enter({ origin: batch.originOf(given) });
    };
    return html`
      ${choices.length > 1 ? menu("File to show", choices, name, show) : html`<span class="name">${visible(name)}</span>`}
      ${
        origin.member
          ? html`<span class="quiet">›</span><span class="name">${visible(origin.member)}</span>
              <button class="link" @click=${() => show(name)}>All members</button>`
          : nothing
      }
    `;
  }

  #renderWorkbench(subject: Subject) {
    const sample = samples.find(({ id }) => id === subject.batch.source.sample);
    return html`${sample ? guide(sample) : nothing}
      <ew-workbench .workspace=${this.#workspace} .subject=${subject} .demangle=${this.demangle}></ew-workbench>`;
  }

  #renderStart() {
    const workspace = this.#workspace;
    const { failure, files, place } = workspace;
    const { origin } = place;
    const isMissing = !origin.sample && !origin.urls && files.find(origin).length === 0;
    const open = ({ id, destination }: Sample) => workspace.enter({ origin: { sample: id }, destination });
    return html`<div class="start">
      ${workspace.remark ? renderRemark(workspace) : failure ? failureNotice(failure) : nothing}
      ${origin.file && isMissing ? awaited(origin.file) : nothing}
      ${this.asked ? consent(this.asked.urls, this.asked.agree, this.#goHome) : welcome(() => this.picker.click(), open)}
    </div>`;
  }
}
