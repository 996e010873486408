// The JavaScript side of the interface that wasm/module/main.go describes.
import type { Progress } from "./api.generated";
import { Failure, type FailureKind } from "./failure";
import { Wasi } from "./wasi";

/** A file, however the host comes by its bytes. */
export interface Source {
  name: string;
  size: number;
  /** Returns all the bytes asked for, or fewer if the file has changed. */
  read(offset: number, length: number): Uint8Array;
}

export interface Listener {
  /** Receives the next part of the reply, in a view that is valid only during the call. */
  write(bytes: Uint8Array): void;
  progress(progress: Progress): void;
}

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  start(budget: bigint): void;
  add(handle: number, nameLength: number, size: bigint): number;
  call(requestLength: number): void;
}

const PAGE_BYTES = 65536;

/** One instance of the module, with one session in it. Its methods block. */
export class Engine {
  /** Set once the instance has trapped or exited, after which it must be discarded. */
  broken = false;

  #exports!: Exports;
  #wasi = new Wasi(() => this.#exports.memory);
  #sources: Source[] = [];
  #argument = new Uint8Array();
  #listener: Listener | undefined;
  #failure: Failure | undefined;

  /** `budget` is the number of bytes that open files may keep. */
  static async start(module: WebAssembly.Module, budget: number): Promise<Engine> {
    const engine = new Engine();
    const imports = { wasi_snapshot_preview1: engine.#wasi.imports, elfwright: engine.#imports };
    const exports = (await WebAssembly.instantiate(module, imports)).exports as unknown as Exports;
    engine.#exports = exports;
    // Go grows the memory in small steps, and each makes V8 collect garbage. It uses whatever is there when
    // it starts, and pages cost nothing until they are touched.
    exports.memory.grow(Math.floor(budget / 4 / PAGE_BYTES));
    exports._initialize();
    exports.start(BigInt(budget));
    return engine;
  }

  /** Returns the number by which an `open` request names the source. */
  add(source: Source): number {
    const handle = this.#sources.push(source) - 1;
    return this.#enter(source.name, (length) => this.#exports.add(handle, length, BigInt(source.size)));
  }

  /** Runs one request, given as JSON. Throws a `Failure`. */
  call(request: string, listener: Listener) {
    this.#listener = listener;
    this.#failure = undefined;
    this.#enter(request, this.#exports.call);
    if (this.#failure) throw this.#failure;
  }

  #enter<Result>(argument: string, entry: (length: number) => Result): Result {
    this.#argument = new TextEncoder().encode(argument);
    try {
      return entry(this.#argument.length);
    } catch (error) {
      this.broken = true;
      const { log } = this.#wasi;
      if (log.includes("out of memory")) throw new Failure("memory", "the module ran out of memory");
      throw new Failure("internal", `${Failure.from(error).message}\n${log}`.trim());
    }
  }

  #bytes(address: number, length: number): Uint8Array {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, length >>> 0);
  }

  #json<Value>(address: number, length: number): Value {
    return JSON.parse(new TextDecoder().decode(this.#bytes(address, length)));
  }

  #imports = {
    argument: (address: number, length: number) => this.#bytes(address, length).set(this.#argument),
    read: (handle: number, offset: bigint, address: number, length: number) => {
      const bytes = this.#sources[handle]?.read(Number(offset), length) ?? [];
      this.#bytes(address, length).set(bytes);
      return bytes.length;
    },
    write: (address: number, length: number) => this.#listener?.write(this.#bytes(address, length)),
    progress: (address: number, length: number) => this.#listener?.progress(this.#json(address, length)),
    fail: (address: number, length: number) => {
      const { kind, message } = this.#json<{ kind: FailureKind; message: string }>(address, length);
      this.#failure = new Failure(kind, message);
    },
  };
}
