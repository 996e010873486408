import "./app.css";
import "./workbench";
import { html, nothing } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import moduleUrl from "../../dist/elfwright.wasm.xz?url";
import { Failure, type Progress } from "../../jsbridge/src";
import exerciseProfile from "../../testdata/page/exercise.fdata?url";
import exercise from "../../testdata/page/exercise.gz?url";
import { Batch } from "./batch";
import { checkbox, menu, picked } from "./controls";
import type { Destination } from "./destination";
import { PageElement } from "./element";
import { fragmentTrail, type Origin, readOrigin, writeFragment } from "./fragment";
import logo from "./logo.svg";
import { compileModule } from "./module";
import { fetchFile, fetchOwn, fetchSample, parseUrl } from "./network";
import { failureNotice, progressNotice } from "./notices";
import { samples } from "./samples";
import { awaited, consent, welcome } from "./start";
import type { Subject } from "./subject";
import { visible } from "./text";
import { warmUp } from "./warm-up";
import type { Workbench } from "./workbench";

const keyOf = ({ sample, urls, file }: Origin) => JSON.stringify(sample ? { sample } : (urls ?? file));

/** The frame of the page. It takes files in, and shows what the URL's fragment names. */
@customElement("ew-app")
export class App extends PageElement {
  @state() private origin: Origin = {};
  @state() private subject: Subject | undefined;
  @state() private failure: Failure | undefined;
  /** URLs that wait for the user's consent. */
  @state() private asked: URL[] | undefined;
  /** Set while the module or the files are on their way. */
  @state() private loading: { progress?: Progress } | undefined;
  @state() private dragging = false;
  @state() private demangle = true;

  @query("header input[type=file]") private picker!: HTMLInputElement;
  @query("ew-workbench") private workbench!: Workbench | null;

  #module = fetchOwn(moduleUrl).then(compileModule);
  /** All that has been opened, so that Back can open it again. */
  #batches = new Map<string, Batch>();
  /** Aborted when the user goes on to another file. */
  #visit = new AbortController();
  /** Aborted when the first file opens. */
  #idleness = new AbortController();

  constructor() {
    super();
    // Only now, so that the copy for use offline comes from the browser's cache.
    this.#module.then(() => navigator.serviceWorker?.register("offline.js").catch(console.warn), this.#fail);
    this.#warmUp().catch((error) => this.#idleness.signal.aborted || console.warn(error)); // it only saves time
    this.#listenForFiles();
    addEventListener("popstate", () => {
      if (JSON.stringify(readOrigin()) === JSON.stringify(this.origin)) this.workbench?.followTrail();
      else this.#showOrigin();
    });
    this.#showOrigin();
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
    addEventListener("paste", (event) => this.#receive(event, event.clipboardData));
  }

  #fail = (error: unknown) => {
    this.#close();
    this.failure = Failure.from(error);
  };

  #receive(event: Event, transfer: DataTransfer | null) {
    if (!transfer?.types.includes("Files")) return;
    event.preventDefault();
    const folder = [...transfer.items].map((item) => item.webkitGetAsEntry()).find((entry) => entry?.isDirectory);
    if (folder) this.#fail(new Failure("input", `${folder.name}: it is a folder; drop the files in it, or an archive`));
    else this.#take([...transfer.files]).catch(this.#fail);
  }

  async #take(files: File[]) {
    const subject = this.subject?.opened?.needsMember === false ? this.subject : undefined;
    if (!files[0]) return;
    const batch = files.length > 1 || subject ? await Batch.sort(await this.#module, files) : Batch.of(files[0]);
    if (subject && batch.withRole("profile").length === files.length) {
      subject.addProfiles(files);
      this.workbench?.go({ view: "rewrite" });
      return;
    }
    for (const { name } of batch.files) this.#batches.set(keyOf({ file: name }), batch);
    const file = batch.choose(this.origin.file)?.name;
    // A file that a link asks for, or a new build of the open one, opens at the same place.
    if (file === this.origin.file) this.#enter({ file, member: this.origin.member }, fragmentTrail.current);
    else this.#enter({ file });
  }

  #enter(origin: Origin, destination?: Destination) {
    writeFragment(origin, destination, true);
    this.#showOrigin();
  }

  async #showOrigin(agreed?: URL[]) {
    this.#close();
    const { signal } = this.#visit;
    this.origin = readOrigin();
    this.loading = {};
    try {
      const batch = this.#batches.get(keyOf(this.origin)) ?? (await this.#fetchBatch(agreed, signal));
      const file = batch?.choose(this.origin.file);
      const subject = file && batch?.subjectOf(await this.#module, file, this.origin.member);
      if (signal.aborted) return;
      this.loading = undefined;
      if (subject) await this.#open(subject);
    } catch (error) {
      if (!signal.aborted) this.#fail(error);
    }
  }

  async #fetchBatch(agreed: URL[] | undefined, signal: AbortSignal): Promise<Batch | undefined> {
    const { origin } = this;
    const sample = Object.entries(samples.find(({ id }) => id === origin.sample)?.files ?? {});
    const report = (progress: Progress) => {
      this.loading = { progress };
    };
    if (!agreed && sample.length === 0) {
      this.asked = origin.urls?.map(parseUrl);
      return undefined;
    }
    const files = await Promise.all(
      agreed?.map((url) => fetchFile(url, signal, report)) ?? sample.map(([name, url]) => fetchSample(url, name)),
    );
    const batch = await Batch.sort(await this.#module, files);
    this.#batches.set(keyOf(origin), batch);
    return batch;
  }

  async #open(subject: Subject) {
    this.#idleness.abort();
    subject.addEventListener("change", () => this.requestUpdate());
    this.subject = subject;
    await subject.open();
    document.title = `${visible(subject.opened.name)} · Elfwright`;
    subject.check();
  }

  #close() {
    this.#visit.abort();
    this.#visit = new AbortController();
    this.subject?.close();
    this.subject = this.failure = this.asked = this.loading = undefined;
    document.title = "Elfwright";
  }

  protected override render() {
    const { subject, loading } = this;
    const setDemangle = (demangle: boolean) => {
      this.demangle = demangle;
    };
    return html`
      <header>
        <h1><button class="home" @click=${() => this.#enter({})}><img src=${logo} alt="" />Elfwright</button></h1>
        ${this.#renderName()}
        <span class="end"></span>
        ${subject?.opened ? checkbox("Demangle", this.demangle, setDemangle) : nothing}
        <button @click=${() => this.picker.click()}>Open…</button>
        <input type="file" multiple hidden @change=${(event: Event) => this.#take(picked(event)).catch(this.#fail)} />
      </header>
      <main>${subject?.opened ? keyed(subject, this.#renderWorkbench(subject)) : this.#renderStart()}</main>
      <footer>
        <span>Your file never leaves this machine.</span>
        ${loading ? progressNotice("Loading", loading.progress, () => this.#enter({})) : nothing}
        ${subject?.busy ? progressNotice("Reading", subject.progress, () => subject.cancel()) : nothing}
      </footer>
      <div class="veil" ?hidden=${!this.dragging}>Drop to open</div>
    `;
  }

  #renderName() {
    const { origin } = this;
    const batch = this.#batches.get(keyOf(origin));
    if (!batch || (!this.subject && !origin.member && batch.files.length < 2)) return nothing;
    const name = batch.choose(origin.file)?.name;
    const choices = batch.files.map(({ name }): [string, string] => [name, name]);
    const show = (file?: string) => this.#enter({ ...origin, file, member: undefined });
    return html`
      ${choices.length > 1 ? menu("File to show", choices, name, show) : html`<span class="name">${visible(name)}</span>`}
      ${
        origin.member
          ? html`<span class="quiet">›</span><span class="name">${visible(origin.member)}</span>
              <button class="link" @click=${() => show(origin.file)}>All members</button>`
          : nothing
      }
    `;
  }

  #renderWorkbench(subject: Subject) {
    return html`<ew-workbench
      .subject=${subject}
      .demangle=${this.demangle}
      .trail=${fragmentTrail}
      @member=${({ detail }: CustomEvent<string>) => this.#enter({ ...this.origin, member: detail })}
    ></ew-workbench>`;
  }

  #renderStart() {
    const { asked, failure, origin } = this;
    const isMissing = !origin.sample && !origin.urls && !this.#batches.has(keyOf(origin));
    return html`<div class="start">
      ${failure ? failureNotice(failure) : nothing}
      ${origin.file && isMissing ? awaited(origin.file) : nothing}
      ${
        asked
          ? consent(
              asked,
              () => this.#showOrigin(asked),
              () => this.#enter({}),
            )
          : welcome(
              () => this.picker.click(),
              ({ id, destination }) => this.#enter({ sample: id }, destination ?? { view: "findings" }),
            )
      }
    </div>`;
  }
}
