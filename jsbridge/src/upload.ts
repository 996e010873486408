import type { Refusal } from "./engine";
import { Gate, type Ticket, within } from "./gate";

const PAGE_BYTES = 64 << 10;

/**
 * The buffers for bodies. Each request may fill one page, so that small ones never wait for large ones, and
 * takes room at the gate before it reads more. Pages are used again, so their total does not depend on the collector.
 */
export class Buffers {
  readonly gate: Gate;
  readonly spare: Uint8Array[] = [];

  constructor(maxBody: number, leaseMilliseconds: number) {
    this.gate = new Gate(maxBody, leaseMilliseconds);
  }
}

/** One request's body. */
export class Upload {
  /** Counts all that has arrived, also past the limit. */
  length = 0;
  #pages: Uint8Array[] = [];
  #room: Ticket | undefined;
  #ended = false;

  constructor(
    readonly buffers: Buffers,
    readonly milliseconds: number,
  ) {}

  get chunks(): Uint8Array[] {
    return this.#pages.map((page, i) => page.subarray(0, this.length - i * PAGE_BYTES));
  }

  /** Reads until the body ends or passes the limit. `size` is what its sender declared, if anything. */
  async read(body: ReadableStream<Uint8Array> | null, size: number | undefined): Promise<Refusal | undefined> {
    const reader = body?.getReader();
    const { gate } = this.buffers;
    let waiting: Uint8Array | undefined;
    // It stops short, and leaves a chunk waiting, where it needs room.
    const pump = async () => {
      for (;;) {
        waiting ??= (await reader?.read())?.value;
        if (!waiting || this.#ended || (!this.#room && this.length + waiting.length > PAGE_BYTES)) return;
        if (this.length + waiting.length > gate.capacity) this.length += waiting.length;
        else this.#append(waiting);
        waiting = undefined;
        if (this.length > gate.capacity) return;
      }
    };
    try {
      if (!(await within(this.milliseconds, pump()))) return "slow";
      if (!waiting) return undefined;
      this.#room = await gate.enter(size ?? gate.capacity, this.milliseconds);
      if (!this.#room) return "busy";
      return (await within(this.milliseconds, pump())) ? undefined : "slow";
    } catch {
      return "broken";
    }
  }

  #append(chunk: Uint8Array) {
    for (let rest = chunk; rest.length > 0; ) {
      const used = this.length % PAGE_BYTES;
      if (used === 0) this.#pages.push(this.buffers.spare.pop() ?? new Uint8Array(PAGE_BYTES));
      const part = rest.subarray(0, PAGE_BYTES - used);
      this.#pages.at(-1)?.set(part, used);
      this.length += part.length;
      rest = rest.subarray(part.length);
    }
  }

  [Symbol.dispose]() {
    this.#ended = true;
    this.buffers.spare.push(...this.#pages.splice(0));
    this.#room?.[Symbol.dispose]();
  }
}
