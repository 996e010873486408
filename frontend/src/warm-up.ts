// A browser first runs WebAssembly unoptimised, and optimises each function, for all the page's workers, once it has
// been busy. So the page gives the module something to do while the visitor is still looking for a file.
import { Client } from "../../jsbridge/src";

/** Enough for the functions that run for each DIE, instruction or relocation, and too few for most others. */
const ROUNDS = 12;

/** Runs the common requests on a small program. It ends early, with a rejection, once the signal is given. */
export async function warmUp(module: WebAssembly.Module, [program, profile]: [File, File], signal?: AbortSignal) {
  signal?.throwIfAborted();
  const client = new Client(module);
  signal?.addEventListener("abort", () => client.close());
  try {
    const profiles = [await client.add(profile)];
    for (let round = 0; round < ROUNDS; round++) {
      const opened = await client.open(program);
      await client.call("check", opened, {});
      await client.call("relocs", opened, { limit: 128, demangle: true });
      await client.call("cfg", opened, { function: "main", demangle: true });
      await client.produce("optimize", opened, { profiles });
    }
  } finally {
    client.close();
  }
}
