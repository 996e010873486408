import type { Check, Method, Opened, Params, Progress, Reply } from "../../jsbridge/src";
import { Client, Failure } from "../../jsbridge/src";

/** A file, the others that came with it, and the member to open if it is an archive. */
export interface Input {
  file: File;
  companions: File[];
  member?: string;
}

export type Verdict =
  { state: "running"; progress?: Progress } | { state: "done"; check: Check } | { state: "failed"; failure: Failure };

/**
 * What the page is showing. Views share one worker. The check, which may take long, has another, so that it
 * never keeps a view waiting and its memory is freed when it ends. Emits `change` when `verdict`, `busy` or `progress` do.
 */
export class Subject extends EventTarget {
  opened!: Opened;
  verdict: Verdict = { state: "running" };
  progress: Progress | undefined;

  #views: Client;
  #checker: Client;
  #pending = 0;

  constructor(
    module: WebAssembly.Module,
    readonly input: Input,
  ) {
    super();
    this.#views = new Client(module);
    this.#checker = new Client(module);
  }

  get busy(): boolean {
    return this.#pending > 0;
  }

  async open() {
    const { file, companions, member } = this.input;
    this.opened = await this.#track(this.#views.open(file, companions, { member }, { onProgress: this.#onProgress }));
  }

  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Reply<M>> {
    return this.#track(this.#views.call(method, this.opened, params, { signal, onProgress: this.#onProgress }));
  }

  async check() {
    const { file, companions, member } = this.input;
    const onProgress = (progress?: Progress) => this.#judge({ state: "running", progress });
    onProgress();
    try {
      const opened = await this.#checker.open(file, companions, { member }, { onProgress });
      this.#judge({ state: "done", check: await this.#checker.call("check", opened, {}, { onProgress }) });
    } catch (error) {
      this.#judge({ state: "failed", failure: Failure.from(error) });
    }
    this.#checker.cancel();
  }

  cancelCheck() {
    this.#checker.cancel();
  }

  cancelViews() {
    this.#views.cancel();
  }

  close() {
    this.#views.close();
    this.#checker.close();
  }

  #judge(verdict: Verdict) {
    this.verdict = verdict;
    this.#changed();
  }

  #onProgress = (progress: Progress) => {
    this.progress = progress;
    this.#changed();
  };

  async #track<Result>(request: Promise<Result>): Promise<Result> {
    this.#pending++;
    this.#changed();
    try {
      return await request;
    } finally {
      this.#pending--;
      this.progress = undefined;
      this.#changed();
    }
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
