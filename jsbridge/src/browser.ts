// The npm package, as a browser sees it.
import { Client } from "./client";

export * from "./index";

/** Loads the module, by default from beside this script, and returns a client that opens `File` objects. */
export async function createClient(
  moduleUrl: string | URL = new URL(/* @vite-ignore */ "../elfwright.wasm", import.meta.url),
): Promise<Client> {
  return new Client(await WebAssembly.compileStreaming(fetch(moduleUrl)));
}
