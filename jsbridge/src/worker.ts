// Bundled as a classic script, the only kind of worker that a sandboxed frame may make.
import { Engine, type Source } from "./engine";
import { Failure } from "./failure";
import type { Answer, Command } from "./protocol";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };
declare function postMessage(answer: Answer): void;

const PROGRESS_MILLISECONDS = 50;

let engine: Engine | undefined;

function fileSource(file: File): Source {
  const reader = new FileReaderSync();
  return {
    name: file.name,
    size: file.size,
    read(offset, length) {
      try {
        return new Uint8Array(reader.readAsArrayBuffer(file.slice(offset, offset + length)));
      } catch (error) {
        // A File is a snapshot: the browser refuses it once the file has been written, moved or deleted.
        if (error instanceof DOMException && ["NotReadableError", "NotFoundError"].includes(error.name)) {
          return new Uint8Array();
        }
        throw error;
      }
    },
  };
}

function call(engine: Engine, request: string): string {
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
      postMessage({ progress });
    },
  });
  return reply;
}

async function obey(command: Command): Promise<string> {
  if ("start" in command) {
    engine = await Engine.start(command.start, command.budget);
    return "null";
  }
  if (!engine) throw new Error("the worker has not been started");
  return "add" in command ? `${engine.add(fileSource(command.add))}` : call(engine, command.request);
}

addEventListener("message", async ({ data }: MessageEvent<Command>) => {
  try {
    postMessage({ reply: await obey(data) });
  } catch (error) {
    const { kind, message } = Failure.from(error);
    postMessage({ kind, message, fatal: engine?.broken ?? true });
  }
});
