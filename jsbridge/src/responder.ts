// What a worker does with its client's commands, in a browser and in Node alike.
import { Engine, type Source } from "./engine";
import { Failure } from "./failure";
import type { Answer, Command } from "./protocol";

const PROGRESS_MILLISECONDS = 50;

type Post = (answer: Answer) => void;

function call(engine: Engine, request: string, post: Post, write: (bytes: Uint8Array) => void) {
  let reported = -Infinity;
  engine.call(request, {
    write,
    progress(progress) {
      if (performance.now() - reported < PROGRESS_MILLISECONDS) return;
      reported = performance.now();
      post({ progress });
    },
  });
}

function callForText(engine: Engine, request: string, post: Post): string {
  const decoder = new TextDecoder();
  let reply = "";
  call(engine, request, post, (bytes) => {
    reply += decoder.decode(bytes, { stream: true });
  });
  return reply;
}

function callForBlob(engine: Engine, request: string, post: Post): Blob {
  const parts: Blob[] = [];
  call(engine, request, post, (bytes) => parts.push(new Blob([bytes as Uint8Array<ArrayBuffer>])));
  return new Blob(parts);
}

/** Returns the handler of a worker's messages. */
export function responder<Input>(sourceOf: (input: Input) => Source, post: Post) {
  let engine: Engine | undefined;

  function obey(command: Command<Input>): string | Blob {
    if ("start" in command) {
      engine = new Engine(command.start, command.budget);
      return "null";
    }
    if (!engine) throw new Error("the worker has not been started");
    if ("add" in command) return `${engine.add(sourceOf(command.add))}`;
    return (command.asBlob ? callForBlob : callForText)(engine, command.request, post);
  }

  return (command: Command<Input>) => {
    try {
      post({ reply: obey(command) });
    } catch (error) {
      const { kind, message } = Failure.from(error);
      post({ kind, message, fatal: engine?.broken ?? true });
    }
  };
}
