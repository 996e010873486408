import type { Place } from "./place";

/** The places that the user has been to. */
export interface Trail {
  readonly current: Place;
  /** Without `isStep`, the place replaces the current one. */
  record(place: Place, isStep: boolean): void;
}

/** A trail for a frame, which has no URL of its own and must stay out of its parent's history. */
export class OwnTrail implements Trail {
  #steps: Place[] = [];
  #at = -1;

  get current(): Place {
    return this.#steps[this.#at] ?? { origin: {} };
  }

  record(place: Place, isStep: boolean) {
    if (isStep || this.#at < 0) this.#steps.length = ++this.#at;
    this.#steps[this.#at] = place;
  }

  canWalk(steps: number): boolean {
    return this.#at + steps in this.#steps;
  }

  walk(steps: number) {
    if (this.canWalk(steps)) this.#at += steps;
  }
}
