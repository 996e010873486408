import type { Methods, Opened, OpenRequest, Progress } from "./api.generated";
import { Failure } from "./failure";
import type { Answer, Command } from "./protocol";
import BlobWorker from "./worker?worker&inline";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["request"];
export type Reply<M extends Method> = Methods[M]["reply"];
export type OpenOptions = Omit<OpenRequest, "input" | "companions">;

export interface CallOptions {
  /** Withdraws a request that is still waiting its turn. Only `cancel` stops one that is running. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** What a client needs of a worker. */
export interface Thread {
  postMessage(command: unknown): void;
  terminate(): void;
  onmessage: ((event: MessageEvent<Answer>) => void) | null;
  onerror: ((event: ErrorEvent) => void) | null;
}

type Send<Input> = <Value>(command: Command<Input>) => Promise<Value>;

/** The module's memory ends at 3.9 GB, and the collector and passing work need their share. */
export const BUDGET = 2.5 * 2 ** 30;

const cancelled = () => new Failure("cancelled", "cancelled");

/**
 * Runs the module in a worker, one request at a time, in the order given. A worker that has died or
 * been cancelled is replaced at the next request, and its files are opened again under the same numbers.
 * Every method rejects with a `Failure`.
 */
export class Client<Input = File> {
  #module: WebAssembly.Module;
  #spawn: () => Thread;
  #worker: Thread | undefined;
  /** The commands that made the session what it is. */
  #journal: Command<Input>[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #epoch = new AbortController();
  #closed = false;
  #budget = BUDGET;

  constructor(module: WebAssembly.Module, spawn: () => Thread = () => new BlobWorker()) {
    this.#module = module;
    this.#spawn = spawn;
  }

  /** Starts the worker before its first request, and limits the bytes that its open files may keep. */
  start(budget = BUDGET): Promise<void> {
    this.#budget = budget;
    return this.#enqueue({}, async () => {});
  }

  /** Opens a file or an archive. Companions are files that it may refer to, such as its debug file. */
  async open(file: Input, companions: Input[] = [], options: OpenOptions = {}, how: CallOptions = {}): Promise<Opened> {
    return this.#enqueue(how, async (send) => {
      const inputs = [];
      for (const add of [file, ...companions]) inputs.push(await this.#record<number>(send, { add }));
      const params = { ...options, input: inputs[0], companions: inputs.slice(1) };
      return this.#record<Opened>(send, { request: JSON.stringify({ method: "open", params }) });
    });
  }

  /** Returns the number by which a request names a further file, such as a profile or an original. */
  add(add: Input): Promise<number> {
    return this.#enqueue({}, (send) => this.#record(send, { add }));
  }

  /** A method that names all its inputs needs nothing opened. */
  call<M extends Method>(
    method: M,
    opened: Opened | undefined,
    params: Params<M>,
    how: CallOptions = {},
  ): Promise<Reply<M>> {
    return this.#enqueue(how, (send) => send({ request: JSON.stringify({ method, file: opened?.file, params }) }));
  }

  /** Returns the reply in one of the method's formats, such as "text", "svg" or "sarif". */
  render<M extends Method>(
    method: M,
    { file }: Opened,
    params: Params<M>,
    format: string,
    how: CallOptions = {},
  ): Promise<Blob> {
    return this.#enqueue(how, (send) =>
      send({ request: JSON.stringify({ method, file, params, format }), asBlob: true }),
    );
  }

  /** Runs a method that writes a file, such as `optimize`, and returns that with its report, and any separate debug file. */
  produce<M extends Method>(method: M, { file }: Opened, params: Params<M>, how: CallOptions = {}) {
    return this.#enqueue(how, async (send) => {
      const made = await send<Blob>({
        request: JSON.stringify({ method, file, params, format: "bytes" }),
        asBlob: true,
      });
      const report = await send<Reply<M>>({ request: JSON.stringify({ method: "report" }) });
      const debugFile =
        "debugFileSize" in report
          ? await send<Blob>({ request: JSON.stringify({ method: "debugFile" }), asBlob: true })
          : undefined;
      return { file: made, report, debugFile };
    });
  }

  /** Stops the running request and those that wait. It also frees the module's memory, which never shrinks. */
  cancel() {
    this.#epoch.abort();
    this.#epoch = new AbortController();
    this.#discardWorker();
  }

  /** Cancels, and refuses any later request. */
  close() {
    this.#closed = true;
    this.cancel();
  }

  async #record<Value>(send: Send<Input>, command: Command<Input>): Promise<Value> {
    const reply = await send<Value>(command);
    this.#journal.push(command);
    return reply;
  }

  #discardWorker() {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  #enqueue<Result>(how: CallOptions, job: (send: Send<Input>) => Promise<Result>) {
    const epoch = this.#epoch.signal;
    const send = <Value>(command: Command<Input>) => this.#exchange<Value>(command, epoch, how);
    const result = this.#queue.then(async () => {
      if (this.#closed || epoch.aborted || how.signal?.aborted) throw cancelled();
      if (!this.#worker) await this.#startWorker(send);
      return job(send);
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  async #startWorker(send: Send<Input>) {
    try {
      this.#worker = this.#spawn();
      for (const command of [{ start: this.#module, budget: this.#budget }, ...this.#journal]) await send(command);
    } catch (error) {
      this.#discardWorker();
      throw Failure.from(error);
    }
  }

  #exchange<Value>(command: Command<Input>, epoch: AbortSignal, { onProgress }: CallOptions): Promise<Value> {
    const worker = this.#worker;
    if (!worker || epoch.aborted) return Promise.reject(cancelled());
    const settled = new AbortController();
    return new Promise<string | Blob>((resolve, reject) => {
      const die = (failure: Failure) => {
        this.#discardWorker();
        reject(failure);
      };
      epoch.addEventListener("abort", () => reject(cancelled()), { signal: settled.signal });
      worker.onerror = (event) => die(new Failure("internal", event.message || "the worker could not start"));
      worker.onmessage = ({ data }: MessageEvent<Answer>) => {
        if ("progress" in data) onProgress?.(data.progress);
        else if ("reply" in data) resolve(data.reply);
        else (data.fatal ? die : reject)(new Failure(data.kind, data.message));
      };
      worker.postMessage(command);
    })
      .then((reply) => (typeof reply === "string" ? JSON.parse(reply) : reply))
      .finally(() => settled.abort());
  }
}
