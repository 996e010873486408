/** A share of a gate's capacity. */
export interface Ticket {
  /** False once it has been given back, or has expired. */
  held: boolean;
  [Symbol.dispose](): void;
}

interface Claim extends Ticket {
  weight: number;
  expires: number;
  admit(): void;
}

/**
 * A semaphore that admits in order of arrival. An edge runtime may end a request without running the rest
 * of its code, so a ticket also expires by itself.
 */
export class Gate {
  /** Those that hold a ticket come first. */
  #claims: Claim[] = [];

  constructor(
    readonly capacity: number,
    readonly leaseMilliseconds: number,
  ) {}

  /** Resolves to nothing if there is no room in time. */
  async enter(weight: number, waitMilliseconds: number): Promise<Ticket | undefined> {
    const claim: Claim = {
      weight,
      held: false,
      expires: Infinity,
      admit() {},
      [Symbol.dispose]: () => {
        claim.expires = -Infinity;
        this.#update();
      },
    };
    this.#claims.push(claim);
    this.#update();
    if (!claim.held && waitMilliseconds > 0) {
      const admitted = new Promise<void>((resolve) => {
        claim.admit = resolve;
      });
      await within(waitMilliseconds, admitted);
    }
    if (claim.held) return claim;
    claim[Symbol.dispose]();
    return undefined;
  }

  #update() {
    const now = Date.now();
    for (const claim of this.#claims) claim.held &&= claim.expires > now;
    this.#claims = this.#claims.filter((claim) => claim.expires > now);
    let room = this.capacity;
    for (const claim of this.#claims) {
      room -= claim.weight;
      if (room < 0) break;
      if (claim.held) continue;
      claim.held = true;
      claim.expires = now + this.leaseMilliseconds;
      claim.admit();
    }
  }
}

/** Says whether the work ended in time. */
export async function within(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, milliseconds, false);
  });
  try {
    return await Promise.race([work.then(() => true), late]);
  } finally {
    clearTimeout(timer);
  }
}
