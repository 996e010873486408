// The messages between a client and its worker. The client sends one command at a time.
import type { Progress } from "./api.generated";
import type { FailureKind } from "./failure";

export type Command<Input = File> =
  { start: WebAssembly.Module; budget: number } | { add: Input } | { request: string };

/** Any number of progress reports, and then a reply in JSON or a failure. */
export type Answer =
  { progress: Progress } | { reply: string } | { kind: FailureKind; message: string; fatal: boolean };
