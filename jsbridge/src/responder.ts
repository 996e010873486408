// What a worker does with its client's commands, in a browser and in Node alike.
import { Engine, type Source } from "./engine";
import { Failure } from "./failure";
import type { Answer, Command } from "./protocol";

const PROGRESS_MILLISECONDS = 50;

type Post = (answer: Answer) => void;

function call(engine: Engine, request: string, post: Post): string {
  const decoder = new TextDecoder();
  let reply = "";
  let reported = -Infinity;
  engine.call(request, {
    write(bytes) {
      reply += decoder.decode(bytes, { stream: true });
    },
    progress(progress) {
      if (performance.now() - reported < PROGRESS_MILLISECONDS) return;
      reported = performance.now();
      post({ progress });
    },
  });
  return reply;
}

/** Returns the handler of a worker's messages. */
export function responder<Input>(sourceOf: (input: Input) => Source, post: Post) {
  let engine: Engine | undefined;

  function obey(command: Command<Input>): string {
    if ("start" in command) {
      engine = new Engine(command.start, command.budget);
      return "null";
    }
    if (!engine) throw new Error("the worker has not been started");
    return "add" in command ? `${engine.add(sourceOf(command.add))}` : call(engine, command.request, post);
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
