import "./app.css";
import "./workbench";
import { html, nothing } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import moduleUrl from "../../dist/elfwright.wasm?url";
import { Failure } from "../../jsbridge/src";
import type { Destination } from "./destination";
import { PageElement } from "./element";
import logo from "./logo.svg";
import { failureNotice, progressNotice } from "./notices";
import { type Sample, samples } from "./samples";
import { type Input, Subject } from "./subject";
import { visible } from "./text";

const COMPANION_NAME = /\.(debug|dbg|dwo|dwp|dwz|sup)$/;

async function download(url: string): Promise<ArrayBuffer> {
  const response = await fetch(url).catch(() => undefined);
  if (!response?.ok) throw new Failure("input", "part of this page could not be loaded: reload it");
  return response.arrayBuffer();
}

function inputOf(file: File, all: File[]): Input {
  return { file, companions: all.filter((other) => other !== file) };
}

/** The frame of the page: it takes files in, and shows the start page or the workbench. */
@customElement("ew-app")
export class App extends PageElement {
  @state() private files: File[] = [];
  @state() private subject: Subject | undefined;
  @state() private destination: Destination | undefined;
  @state() private failure: Failure | undefined;
  @state() private dragging = false;
  @state() private demangle = true;

  @query("input[type=file]") private picker!: HTMLInputElement;

  #module = download(moduleUrl).then((bytes) => WebAssembly.compile(bytes));

  constructor() {
    super();
    this.#module.catch(this.#fail);
    this.addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      this.dragging = true;
    });
    this.addEventListener("dragleave", (event) => {
      if (!event.relatedTarget) this.dragging = false;
    });
    this.addEventListener("drop", this.#onDrop);
  }

  #fail = (error: unknown) => {
    this.#close();
    this.failure = Failure.from(error);
  };

  #onDrop = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    this.dragging = false;
    const folder = [...event.dataTransfer.items]
      .map((item) => item.webkitGetAsEntry())
      .find((entry) => entry?.isDirectory);
    if (folder) this.#fail(new Failure("input", `${folder.name}: it is a folder; drop the files in it, or an archive`));
    else this.#take([...event.dataTransfer.files]);
  };

  #onPick() {
    this.#take([...(this.picker.files ?? [])]);
    this.picker.value = ""; // so that the same file can be chosen again
  }

  /** The names only suggest which file comes first: the user can choose another. */
  #take(files: File[], destination?: Destination) {
    const file = files.find(({ name }) => !COMPANION_NAME.test(name)) ?? files[0];
    if (!file) return;
    this.files = files;
    this.#open(inputOf(file, files), destination);
  }

  #takeSample({ url, name, destination }: Sample) {
    download(url).then((bytes) => this.#take([new File([bytes], name)], destination), this.#fail);
  }

  async #open(input: Input, destination?: Destination) {
    const module = await this.#module.catch(this.#fail);
    if (!module) return;
    this.#close();
    const subject = new Subject(module, input);
    subject.addEventListener("change", () => this.requestUpdate());
    this.subject = subject;
    this.destination = destination;
    try {
      await subject.open();
    } catch (error) {
      if (subject === this.subject) this.#fail(error);
      return;
    }
    document.title = `${visible(subject.opened.name)} · Elfwright`;
    subject.check();
  }

  #close() {
    this.subject?.close();
    this.subject = undefined;
    this.failure = undefined;
    document.title = "Elfwright";
  }

  #goHome() {
    this.#close();
    this.files = [];
  }

  protected override render() {
    const { subject } = this;
    return html`
      <header>
        <h1><button class="home" @click=${this.#goHome}><img src=${logo} alt="" />Elfwright</button></h1>
        ${this.#renderName()}
        ${subject?.opened ? this.#renderDemangle() : nothing}
        <button class=${subject?.opened ? "" : "end"} @click=${() => this.picker.click()}>Open…</button>
        <input type="file" multiple hidden @change=${this.#onPick} />
      </header>
      <main>${subject?.opened ? keyed(subject, this.#renderWorkbench(subject)) : this.#renderStart()}</main>
      <footer>
        <span>Your file never leaves this machine.</span>
        ${subject?.busy ? progressNotice("Reading", subject.progress, () => subject.cancelViews()) : nothing}
      </footer>
      <div class="veil" ?hidden=${!this.dragging}>Drop to open</div>
    `;
  }

  #renderName() {
    const input = this.subject?.input;
    if (!input && this.files.length < 2) return nothing;
    const choose = (event: Event) => {
      const file = this.files[(event.target as HTMLSelectElement).selectedIndex];
      if (file) this.#open(inputOf(file, this.files));
    };
    const several = html`<select aria-label="File to show; the others are its companions" @change=${choose}>
      ${this.files.map((file) => html`<option .selected=${file === input?.file}>${visible(file.name)}</option>`)}
    </select>`;
    const back = () => input && this.#open({ ...input, member: undefined });
    return html`
      ${this.files.length > 1 ? several : html`<span class="name">${visible(input?.file.name)}</span>`}
      ${
        input?.member
          ? html`<span class="quiet">›</span><span class="name">${visible(input.member)}</span>
              <button class="link" @click=${back}>All members</button>`
          : nothing
      }
    `;
  }

  #renderDemangle() {
    const toggle = () => {
      this.demangle = !this.demangle;
    };
    return html`<label class="end"><input type="checkbox" .checked=${this.demangle} @change=${toggle} />Demangle</label>`;
  }

  #renderWorkbench(subject: Subject) {
    return html`<ew-workbench
      .subject=${subject}
      .verdict=${subject.verdict}
      .demangle=${this.demangle}
      .initial=${this.destination}
      @member=${({ detail }: CustomEvent<string>) => this.#open({ ...subject.input, member: detail })}
    ></ew-workbench>`;
  }

  #renderStart() {
    const card = (sample: Sample) =>
      html`<li>
        <button @click=${() => this.#takeSample(sample)}>
          <strong>${sample.title}</strong><span class="quiet">${sample.about}</span>
        </button>
      </li>`;
    return html`<div class="start">
      ${this.failure ? failureNotice(this.failure) : nothing}
      <section class="target">
        <h2>Drop an ELF file here</h2>
        <p class="quiet">See its relocations and its control flow, and what is wrong with it and why.</p>
        <button class="primary" @click=${() => this.picker.click()}>Choose a file</button>
        <p class="quiet">
          A program, library, object or archive, with its debug files if it has any.<br />
          It is read inside this browser. Nothing is uploaded.
        </p>
      </section>
      <section>
        <h2>Or try a sample</h2>
        <ul class="samples">${samples.map(card)}</ul>
      </section>
    </div>`;
  }
}
