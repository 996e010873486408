// The npm package, as Node sees it.
import { readFile } from "node:fs/promises";
import { Worker } from "node:worker_threads";
import { Client, type Thread } from "./client";
import type { Answer } from "./protocol";

export * from "./index";

/** A path, which is read as it is needed, or a file that is in memory. */
export type Input = string | { name: string; bytes: Uint8Array };

const beside = (path: string) => new URL(path, import.meta.url);

/** Loads the module, and returns a client. While it is idle, it does not keep the process alive. */
export async function createClient(): Promise<Client<Input>> {
  return new Client<Input>(await WebAssembly.compile(await readFile(beside("../elfwright.wasm"))), spawn);
}

function spawn(): Thread {
  // The process's own flags, such as --input-type, may not suit a worker.
  const worker = new Worker(beside("./node-worker.js"), { execArgv: [] });
  const thread: Thread = {
    onmessage: null,
    onerror: null,
    postMessage(command) {
      worker.postMessage(command);
      worker.ref();
    },
    terminate: () => void worker.terminate(),
  };
  worker.on("message", (data: Answer) => {
    if (!("progress" in data)) worker.unref();
    thread.onmessage?.(new MessageEvent("message", { data }));
  });
  worker.on("error", ({ message }) => thread.onerror?.({ message } as ErrorEvent));
  return thread;
}
