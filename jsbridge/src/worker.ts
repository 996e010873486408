// Bundled as a classic script, the only kind of worker that a sandboxed frame may make.
import type { Source } from "./engine";
import type { Answer, Command } from "./protocol";
import { responder } from "./responder";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };
declare function postMessage(answer: Answer): void;

function fileSource(file: File): Source {
  const reader = new FileReaderSync();
  return {
    name: file.name,
    size: file.size,
    read(offsets, length) {
      // Each read is an exchange with the browser's main process, so pieces are joined in a Blob first.
      const pieces = offsets.map((offset) => file.slice(offset, offset + length));
      try {
        return new Uint8Array(reader.readAsArrayBuffer(pieces.length === 1 ? (pieces[0] as Blob) : new Blob(pieces)));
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

const respond = responder(fileSource, (answer) => postMessage(answer));
addEventListener("message", ({ data }: MessageEvent<Command>) => respond(data));
