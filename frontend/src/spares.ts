// Starting a worker takes longer than reading a file's headers, so the page starts some before the first file comes.
import { Client } from "../../jsbridge/src";

/** One tells what the files are, and one serves the views. */
const SPARES = 2;

const spares: Client[] = [];

export function startSpares(module: WebAssembly.Module) {
  while (spares.length < SPARES) {
    const client = new Client(module);
    client.start().catch(console.warn); // its first request tries again, and reports any failure
    spares.push(client);
  }
}

export function takeClient(module: WebAssembly.Module): Client {
  return spares.shift() ?? new Client(module);
}
