// The part of WASI preview 1 that Go's runtime calls: no files, no arguments and no environment.

const SUCCESS = 0;
const BAD_DESCRIPTOR = 8;
const NOT_SUPPORTED = 58;

const SUBSCRIPTION_SIZE = 48;
const EVENT_SIZE = 32;
const CLOCK_EVENT = 0;

/** Go refuses a clock that reads 0, and expects one that moves. */
const TICK_NANOSECONDS = 1000n;
/** The reason for a crash comes first, before the stack of every goroutine. */
const LOG_LIMIT = 4096;
/** The most that `crypto.getRandomValues` fills at once. */
const RANDOM_LIMIT = 65536;

/**
 * The clock is virtual: reading it moves it by a tick, and sleeping moves it to the end of the sleep.
 * An edge worker's real clock stands still during a request, so a wait for that one would never end.
 */
export class Wasi {
  /** The start of what the module has printed. Only a dying runtime prints. */
  log = "";
  #now = 0n;
  #memory: () => WebAssembly.Memory;

  constructor(memory: () => WebAssembly.Memory) {
    this.#memory = memory;
  }

  /** Growing the memory detaches its buffer, so no view outlives a call. */
  get #view(): DataView {
    return new DataView(this.#memory().buffer);
  }

  #noStrings = (count: number, size: number) => {
    this.#view.setUint32(count >>> 0, 0, true);
    this.#view.setUint32(size >>> 0, 0, true);
    return SUCCESS;
  };

  // Addresses arrive as signed numbers, so those above 2 GiB need `>>> 0`.
  readonly imports = {
    args_get: () => SUCCESS,
    args_sizes_get: this.#noStrings,
    environ_get: () => SUCCESS,
    environ_sizes_get: this.#noStrings,
    sched_yield: () => SUCCESS,
    fd_close: () => BAD_DESCRIPTOR,
    fd_read: () => BAD_DESCRIPTOR,
    fd_pread: () => BAD_DESCRIPTOR,
    fd_seek: () => BAD_DESCRIPTOR,
    // The core reads archives through io/fs, whose interfaces keep these two methods of os.File in the module.
    fd_readdir: () => BAD_DESCRIPTOR,
    path_filestat_get: () => BAD_DESCRIPTOR,
    fd_filestat_get: () => BAD_DESCRIPTOR,
    fd_fdstat_get: () => BAD_DESCRIPTOR,
    fd_fdstat_set_flags: () => BAD_DESCRIPTOR,
    fd_prestat_get: () => BAD_DESCRIPTOR,
    fd_prestat_dir_name: () => BAD_DESCRIPTOR,

    proc_exit: (status: number): never => {
      throw new Error(`the module exited with status ${status}`);
    },

    clock_time_get: (_clock: number, _precision: bigint, result: number) => {
      this.#now += TICK_NANOSECONDS;
      this.#view.setBigUint64(result >>> 0, this.#now, true);
      return SUCCESS;
    },

    random_get: (address: number, length: number) => {
      const bytes = new Uint8Array(this.#memory().buffer, address >>> 0, length);
      for (let at = 0; at < length; at += RANDOM_LIMIT) crypto.getRandomValues(bytes.subarray(at, at + RANDOM_LIMIT));
      return SUCCESS;
    },

    fd_write: (_descriptor: number, vectors: number, count: number, written: number) => {
      const view = this.#view;
      let total = 0;
      for (let i = 0; i < count; i++) {
        const address = view.getUint32((vectors >>> 0) + 8 * i, true);
        const length = view.getUint32((vectors >>> 0) + 8 * i + 4, true);
        const kept = Math.min(length, Math.max(LOG_LIMIT - this.log.length, 0));
        this.log += new TextDecoder().decode(new Uint8Array(view.buffer, address, kept));
        total += length;
      }
      view.setUint32(written >>> 0, total, true);
      return SUCCESS;
    },

    // With no descriptors to watch, Go subscribes to one relative timeout and nothing else.
    poll_oneoff: (subscription: number, event: number, count: number, fired: number) => {
      const view = this.#view;
      const asked = new DataView(view.buffer, subscription >>> 0, SUBSCRIPTION_SIZE);
      if (count !== 1 || asked.getUint8(8) !== CLOCK_EVENT) return NOT_SUPPORTED;
      const userData = asked.getBigUint64(0, true);
      this.#now += asked.getBigUint64(24, true);
      new Uint8Array(view.buffer, event >>> 0, EVENT_SIZE).fill(0);
      view.setBigUint64(event >>> 0, userData, true);
      view.setUint32(fired >>> 0, 1, true);
      return SUCCESS;
    },
  };
}
