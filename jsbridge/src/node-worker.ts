import { closeSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { parentPort } from "node:worker_threads";
import type { Source } from "./engine";
import { Failure } from "./failure";
import type { Input } from "./node";
import { responder } from "./responder";

function sourceOf(input: Input): Source {
  if (typeof input === "string") return pathSource(input);
  const { name, bytes } = input;
  const read: Source["read"] = (offsets, length) => Buffer.concat(offsets.map((at) => bytes.subarray(at, at + length)));
  return { name, size: bytes.length, read };
}

/** It holds no descriptor, so that a client may open any number of files. Reads are few, and large. */
function pathSource(name: string): Source {
  const path = resolve(name);
  const look = () => statSync(path, { throwIfNoEntry: false });
  const first = look();
  if (!first?.isFile()) throw new Failure("input", `${name}: ${first ? "it is not a regular file" : "no such file"}`);
  const unchanged = (now?: Stats) => now?.ino === first.ino && now.mtimeMs === first.mtimeMs && now.size === first.size;
  return {
    name,
    size: first.size,
    read(offsets, length) {
      if (!unchanged(look())) return new Uint8Array();
      const descriptor = openSync(path, "r");
      try {
        const bytes = new Uint8Array(offsets.length * length);
        const total = offsets.reduce((done, offset) => done + readSync(descriptor, bytes, done, length, offset), 0);
        return bytes.subarray(0, total);
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

parentPort?.on(
  "message",
  responder(sourceOf, (answer) => parentPort?.postMessage(answer)),
);
