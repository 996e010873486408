// What the Go package internal/node asks of Node.
import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Readable, Writable } from "node:stream";
import { isatty } from "node:tty";
import { parentPort } from "node:worker_threads";
import { inPackage } from "./package";

const PAGE_BYTES = 65536;

function channel(from: Readable, to: Writable, close: () => void) {
  const chunks = from[Symbol.asyncIterator]();
  to.on("error", () => {}); // the write that failed reports it
  return {
    read: async (): Promise<Uint8Array | undefined> => (await chunks.next()).value,
    write: (bytes: Uint8Array) =>
      new Promise<void>((resolve, reject) => to.write(bytes, (error) => (error ? reject(error) : resolve()))),
    close,
  };
}

async function listen(host: string, port: string) {
  const server = createServer({ noDelay: true }).listen({ host, port });
  await once(server, "listening");
  const connections = on(server, "connection");
  return {
    ...(server.address() as AddressInfo),
    async accept() {
      const [socket] = (await connections.next()).value;
      return channel(socket, socket, () => socket.destroySoon());
    },
    close: () => server.close(),
  };
}

function startSelf(memory: number, args: string[]) {
  const limit = `--wasm-max-mem-pages=${memory / PAGE_BYTES}`;
  const child = spawn(process.execPath, [limit, inPackage("lib/command.js"), ...args], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  child.on("error", (error) => child.stdout.destroy(error));
  return channel(child.stdout, child.stdin, () => child.kill("SIGKILL"));
}

export function hostFor(args: string[]) {
  return {
    args,
    environment: Object.entries(process.env).map(([name, value]) => `${name}=${value}`),
    isWindows: process.platform === "win32",
    isTerminal: isatty,
    removeOnSignal: (path: string) => parentPort?.postMessage(path),
    listen,
    startSelf,
  };
}
