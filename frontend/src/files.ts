import { type Client, Failure } from "../../jsbridge/src";
import { Batch, type Given } from "./batch";
import { fingerprint, haveSameBytes, isReadable } from "./identity";
import type { Origin } from "./place";
import { takeClient } from "./spares";

/** A file, with the batch that it is shown in. */
export interface Found {
  batch: Batch;
  given: Given;
}

const keyOf = ({ sample, urls }: Origin) => JSON.stringify(sample ?? urls ?? null);

/** All the files that have been given, so that Back can open any of them again. */
export class Files {
  /** The latest comes first. */
  #batches: Batch[] = [];

  constructor(private readonly module: Promise<WebAssembly.Module>) {}

  /** Each file once, in the latest batch that has it. */
  get all(): Found[] {
    const all = this.#batches.flatMap((batch) => batch.files.map((given) => ({ batch, given })));
    return [...new Map(all.toReversed().map((found) => [`${found.given.id} ${found.given.name}`, found])).values()];
  }

  withId(id: string | undefined): Found | undefined {
    return this.all.findLast(({ given }) => given.id === id);
  }

  /** The batch of a sample or of some URLs, if it has been fetched. */
  fetched(origin: Origin): Batch | undefined {
    return this.#batches.find(({ source }) => keyOf(source) === keyOf(origin));
  }

  /** The files that an origin may mean. There are several only if it has no more than a name. */
  find(origin: Origin): Found[] {
    const { id, file, sample, urls } = origin;
    const batch = sample || urls ? this.fetched(origin) : undefined;
    const all = batch ? batch.files.map((given) => ({ batch, given })) : this.all;
    const named = all.filter(({ given }) => given.name === file || given.file.name === file);
    const exact = [...all, ...named].findLast(({ given }) => given.id === id);
    if (exact) return [exact];
    if (batch) return named.length > 0 ? named : all.filter(({ given }) => given === batch.first);
    return id ? [] : named;
  }

  addBatch(source: Batch["source"], files: Given[]): Batch {
    const batch = new Batch(source, files);
    this.#batches.unshift(batch);
    return batch;
  }

  /** Gives each file its id, its label and its role. `isAlone` spares expanding a compressed file only to learn its role. */
  async identify(files: File[], isAlone = false): Promise<Given[]> {
    const client = takeClient(await this.module);
    try {
      const [roles, identified] = await Promise.all([findRoles(client, files, isAlone), this.#label(files)]);
      return identified.map((given, i) => {
        const { role = "unknown", problem, original } = roles?.[i] ?? {};
        return { ...given, role, problem, original: identified[original ?? -1]?.id };
      });
    } finally {
      client.close();
    }
  }

  async #label(files: File[]) {
    await this.#forgetChanged();
    const known: Pick<Given, "id" | "file" | "name">[] = this.all.map(({ given }) => given);
    for (const file of files) {
      const { name } = file;
      const id = await idOf(file, known);
      const isTaken = (label: string) => known.some((other) => other.file.name === label && other.id !== id);
      let label = name;
      for (let number = 2; isTaken(label); number++) label = `${name} (${number})`;
      known.push({ id, name, file: label === name ? file : new File([file], label) });
    }
    return known.slice(known.length - files.length);
  }

  /** A file that has been built again can no longer be read, so its successor may have its name. */
  async #forgetChanged() {
    const forget = async (batch: Batch, given: Given) => (await isReadable(given.file)) || batch.remove(given);
    await Promise.all(this.#batches.flatMap((batch) => batch.files.map((given) => forget(batch, given))));
  }
}

async function findRoles(client: Client, files: File[], isAlone: boolean) {
  const inputs = await Promise.all(files.map((file) => client.add(file)));
  return (await client.call("roles", undefined, { inputs, unwrap: !isAlone })).files;
}

async function idOf(file: File, known: Pick<Given, "id" | "file">[]): Promise<string> {
  try {
    const print = await fingerprint(file);
    for (let id = print, number = 2; ; id = `${print}-${number++}`) {
      const other = known.find((given) => given.id === id);
      if (!other || (await haveSameBytes(file, other.file))) return id;
    }
  } catch {
    throw new Failure("input", `${file.name}: the browser could not read it`);
  }
}
