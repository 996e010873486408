import { type CallOptions, Client, type Method, type Opened, type Params, type Progress } from "../../jsbridge/src";
import { takeClient } from "./spares";

/** A file, the others that it may refer to, and the member to open if it is an archive. */
export interface Input {
  file: File;
  companions: File[];
  member?: string;
}

/** A worker with one input open. Emits `change` when `busy` or `progress` do. */
export class Session extends EventTarget {
  opened!: Opened;
  progress: Progress | undefined;

  #client: Client;
  #pending = 0;
  #numbers = new Map<File, number>();

  constructor(
    protected readonly module: WebAssembly.Module,
    readonly input: Input,
    /** Limits the bytes that the worker may keep. */
    private readonly budget?: number,
  ) {
    super();
    this.#client = budget ? new Client(module) : takeClient(module);
  }

  get busy(): boolean {
    return this.#pending > 0;
  }

  async open() {
    if (this.budget) await this.#client.start(this.budget);
    const { file, companions, member } = this.input;
    this.opened = await this.#track((how) => this.#client.open(file, companions, { member }, how));
  }

  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal) {
    return this.#track((how) => this.#client.call(method, this.opened, params, { ...how, signal }));
  }

  render<M extends Method>(method: M, params: Params<M>, format: string) {
    return this.#track((how) => this.#client.render(method, this.opened, params, format, how));
  }

  produce<M extends Method>(method: M, params: Params<M>) {
    return this.#track((how) => this.#client.produce(method, this.opened, params, how));
  }

  /** The number by which a request names a further file. It never changes, so the core can keep what it has read. */
  async numberOf(file: File): Promise<number> {
    const number = this.#numbers.get(file) ?? (await this.#client.add(file));
    this.#numbers.set(file, number);
    return number;
  }

  cancel() {
    this.#client.cancel();
  }

  close() {
    this.#client.close();
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  #onProgress = (progress: Progress) => {
    this.progress = progress;
    this.changed();
  };

  async #track<Result>(request: (how: CallOptions) => Promise<Result>): Promise<Result> {
    this.#pending++;
    this.changed();
    try {
      return await request({ onProgress: this.#onProgress });
    } finally {
      this.#pending--;
      this.progress = undefined;
      this.changed();
    }
  }
}
