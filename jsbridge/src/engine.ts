// The JavaScript side of the interface that wasm/module/main.go describes.
import type { Progress } from "./api.generated";
import { Failure, type FailureKind } from "./failure";
import { Wasi } from "./wasi";

/** A file, however the host comes by its bytes. */
export interface Source {
  name: string;
  size: number;
  /** Returns a piece of the length from each offset, joined; or fewer bytes if the file has changed. */
  read(offsets: number[], length: number): Uint8Array;
}

export interface Listener {
  /** Receives the next part of the reply, in a view that is valid only during the call. */
  write(bytes: Uint8Array): void;
  progress(progress: Progress): void;
}

/** `Refusal`, `HttpRequest` and `Piece` are the Refusal, Request and Response of core/api/endpoint. */
export type Refusal = "busy" | "slow" | "broken" | "memory" | "internal";

export interface HttpRequest {
  config: { origins: string[]; token: string; maxBody: number };
  method: string;
  path: string;
  query: string;
  origin: string;
  authorization: string;
  contentType: string;
  length: number;
  refusal?: Refusal;
}

export interface Piece {
  status: number;
  header: Record<string, string>;
  body: Uint8Array<ArrayBuffer>;
  more: boolean;
}

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  start(budget: bigint): void;
  add(handle: number, nameLength: number, size: bigint): number;
  call(requestLength: number): void;
  screen(requestLength: number): void;
  upload(length: number): void;
  answer(requestLength: number): void;
  resume(): void;
}

const PAGE_BYTES = 65536;

/** One instance of the module, with one session in it. Its methods block. */
export class Engine {
  /** Set once the instance has trapped or exited, after which it must be discarded. */
  broken = false;

  #exports: Exports;
  #wasi = new Wasi(() => this.#exports.memory);
  #sources: Source[] = [];
  #argument: Uint8Array[] = [];
  #listener: Listener | undefined;
  #failure: Failure | undefined;
  /** The last file that gave fewer bytes than were asked for. */
  #changedName: string | undefined;

  /** `budget` is the number of bytes that open files may keep. `memory`, all zeros, is for a module that imports it. */
  constructor(module: WebAssembly.Module, budget: number, memory?: WebAssembly.Memory) {
    const imports = {
      wasi_snapshot_preview1: this.#wasi.imports,
      elfwright: { ...this.#imports, ...(memory && { memory }) },
    };
    this.#exports = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
    // Go grows the memory in small steps, and each makes V8 collect garbage. It uses whatever is there when
    // it starts, and pages cost nothing until they are touched.
    if (!memory) this.#exports.memory.grow(Math.floor(budget / 4 / PAGE_BYTES));
    this.#exports._initialize();
    this.#exports.start(BigInt(budget));
  }

  /** Returns the number by which an `open` request names the source. */
  add(source: Source): number {
    const handle = this.#sources.push(source) - 1;
    return this.#enter(source.name, (length) => this.#exports.add(handle, length, BigInt(source.size)));
  }

  /** Runs one request, given as JSON. Throws a `Failure`. */
  call(request: string, listener: Listener) {
    this.#listener = listener;
    this.#enter(request, this.#exports.call);
  }

  /** Answers an HTTP request that needs no body, or returns nothing. It may come between the pieces of a reply. */
  screen(request: HttpRequest): Piece | undefined {
    return this.#piece(JSON.stringify(request), this.#exports.screen);
  }

  /** Returns the first piece of the reply to an HTTP request, and gives up what is left of the last. */
  answer(request: HttpRequest, body: Uint8Array[]): Piece {
    this.#enter(body, this.#exports.upload);
    return this.#piece(JSON.stringify(request), this.#exports.answer) as Piece;
  }

  /** Returns the piece after one that has `more` set. */
  resume(): Piece {
    return this.#piece([], this.#exports.resume) as Piece;
  }

  #piece(argument: string | Uint8Array[], entry: (length: number) => void): Piece | undefined {
    const writes: Uint8Array[] = [];
    this.#listener = { write: (bytes) => writes.push(bytes.slice()), progress() {} };
    this.#enter(argument, entry);
    const [head, body] = writes;
    return head && { ...JSON.parse(new TextDecoder().decode(head)), body };
  }

  #enter<Result>(argument: string | Uint8Array[], entry: (length: number) => Result): Result {
    if (this.broken) throw new Failure("internal", "the instance has trapped");
    this.#argument = typeof argument === "string" ? [new TextEncoder().encode(argument)] : argument;
    this.#failure = undefined;
    // It is set first, since a host that ends a request for its CPU time runs no handler.
    this.broken = true;
    try {
      const result = entry(this.#argument.reduce((sum, chunk) => sum + chunk.length, 0));
      this.broken = false;
      if (this.#failure) throw this.#failure;
      return result;
    } catch (error) {
      if (!this.broken) throw error;
      const { log } = this.#wasi;
      if (/out of memory|cannot allocate memory/.test(log)) throw new Failure("memory", "the module ran out of memory");
      throw new Failure("internal", `${Failure.from(error).message}\n${log}`.trim());
    }
  }

  #bytes(address: number, length: number): Uint8Array {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, length >>> 0);
  }

  #json<Value>(address: number, length: number): Value {
    return JSON.parse(new TextDecoder().decode(this.#bytes(address, length)));
  }

  #read(handle: number, offsets: number[], address: number, length: number): number {
    const bytes = this.#sources[handle]?.read(offsets, length / offsets.length) ?? [];
    this.#bytes(address, length).set(bytes);
    if (bytes.length < length) this.#changedName = this.#sources[handle]?.name;
    return bytes.length;
  }

  #imports = {
    argument: (address: number, length: number) => {
      let rest = this.#bytes(address, length);
      for (const chunk of this.#argument) {
        rest.set(chunk);
        rest = rest.subarray(chunk.length);
      }
    },
    read: (handle: number, offset: bigint, address: number, length: number) =>
      this.#read(handle, [Number(offset)], address, length),
    gather: (handle: number, offsets: number, count: number, address: number, length: number) => {
      const list = new BigUint64Array(this.#exports.memory.buffer, offsets >>> 0, count);
      return this.#read(handle, Array.from(list, Number), address, length);
    },
    write: (address: number, length: number) => this.#listener?.write(this.#bytes(address, length)),
    progress: (address: number, length: number) => this.#listener?.progress(this.#json(address, length)),
    fail: (address: number, length: number) => {
      const { kind, message } = this.#json<{ kind: FailureKind; message: string }>(address, length);
      const name = kind === "changed" && !message.includes(`${this.#changedName}: `) ? `${this.#changedName}: ` : "";
      this.#failure = new Failure(kind, name + message);
    },
  };
}
