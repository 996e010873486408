#!/usr/bin/env node
// The npm package's command. It runs the native command for this machine if the package has one, and otherwise the same
// command as WebAssembly.
import { spawn } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { Worker } from "node:worker_threads";
import { inPackage } from "./package";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const UNUSABLE = 2;
/** Go's calls are the engine's, and the readers follow nested input by recursion. */
const STACK_MEGABYTES = 64;

// Through a link named llvm-bolt or pahole, the command takes that tool's arguments.
const [, path = "", ...args] = process.argv;
const name = basename(path);

function fail(error: Error) {
  console.error(`elfwright: ${error.message}`);
  process.exit(UNUSABLE);
}

/** A shell stops a script only if the command that it waits for has died of the signal. */
function dieOf(signal: NodeJS.Signals) {
  // Node ignores SIGPIPE until a listener has come and gone.
  process.on(signal, () => {}).removeAllListeners(signal);
  process.kill(process.pid, signal);
}

function runNative(program: string) {
  const child = spawn(program, args, { argv0: name, stdio: "inherit" });
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  child.on("error", fail);
  child.on("exit", (status, signal) => (signal ? dieOf(signal) : process.exit(status)));
}

/** The module blocks its thread, so it gets one of its own, and this one is free for signals. */
function runModule() {
  const worker = new Worker(inPackage("lib/command-worker.js"), {
    workerData: [name, ...args],
    resourceLimits: { stackSizeMb: STACK_MEGABYTES },
    execArgv: [],
    // The module writes to the descriptors itself. Node would make them non-blocking to pass these streams on.
    stdout: true,
    stderr: true,
  });
  const drafts: string[] = [];
  worker.on("message", (draft: string) => drafts.push(draft));
  const interrupt = (signal: NodeJS.Signals) => {
    for (const draft of drafts) rmSync(draft, { force: true });
    dieOf(signal);
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  worker.on("error", (error: NodeJS.ErrnoException) => (error.code === "EPIPE" ? interrupt("SIGPIPE") : fail(error)));
  worker.on("exit", (status) => process.exit(status));
}

const suffix = process.platform === "win32" ? ".exe" : "";
const native = inPackage(`native/${process.platform}-${process.arch}/elfwright${suffix}`);
if (existsSync(native)) runNative(native);
else runModule();
