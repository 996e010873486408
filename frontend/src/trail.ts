import type { Destination } from "./destination";

/** The places that the user has been to. */
export interface Trail {
  readonly current: Destination | undefined;
  /** Without `isStep`, the destination replaces the current one. */
  record(destination: Destination, isStep: boolean): void;
}

/** A trail for a frame, which has no URL of its own and must stay out of its parent's history. */
export class OwnTrail implements Trail {
  #steps: Destination[] = [];
  #at = -1;

  get current(): Destination | undefined {
    return this.#steps[this.#at];
  }

  record(destination: Destination, isStep: boolean) {
    if (isStep || this.#at < 0) this.#steps.length = ++this.#at;
    this.#steps[this.#at] = destination;
  }

  canWalk(steps: number): boolean {
    return this.#at + steps in this.#steps;
  }

  walk(steps: number) {
    if (this.canWalk(steps)) this.#at += steps;
  }
}
