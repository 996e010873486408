/**
 * Why a request has no reply:
 * - `input`: the file or the request cannot be used, and the message says why;
 * - `changed`: the file changed on disk, and must be chosen again;
 * - `memory`: the job needs more than the module may have;
 * - `internal`: a bug of ours;
 * - `cancelled`: the caller gave it up.
 */
export type FailureKind = "input" | "changed" | "memory" | "internal" | "cancelled";

export class Failure extends Error {
  override name = "Failure";

  constructor(
    readonly kind: FailureKind,
    message: string,
  ) {
    super(message);
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    return new Failure("internal", error instanceof Error ? error.message : String(error));
  }
}
