// The messages between a client and its worker. The client sends one command at a time.
import type { Progress } from "./api.generated";
import type { FailureKind } from "./failure";

export type Command<Input = File> =
  { start: WebAssembly.Module; budget: number } | { add: Input } | { request: string; asBlob?: boolean };

/** Any number of progress reports, and then a reply, which is JSON unless a blob was asked for, or a failure. */
export type Answer =
  { progress: Progress } | { reply: string | Blob } | { kind: FailureKind; message: string; fatal: boolean };
