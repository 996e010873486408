// A folder reaches the core as a tar archive. A Blob made of other Blobs copies none of them, so that costs only the headers.
import { Failure } from "../../jsbridge/src";

const BLOCK = 512;

/** A browser takes seconds to list this many. */
export const MAX_FOLDER_FILES = 100_000;

const encoder = new TextEncoder();

function header(type: string, size: number): Uint8Array<ArrayBuffer> {
  const block = new Uint8Array(BLOCK);
  const put = (at: number, text: string) => block.set(encoder.encode(text), at);
  put(0, "entry");
  put(124, size.toString(8).padStart(12, "0"));
  put(148, `        ${type}`);
  put(257, "ustar  ");
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  put(148, `${checksum.toString(8).padStart(6, "0")}\0`);
  return block;
}

function record(type: string, contents: Blob): BlobPart[] {
  return [header(type, contents.size), contents, new Uint8Array(-contents.size & (BLOCK - 1))];
}

/** A browser does not list symbolic links. A file of this name tells the core that some may be missing. */
const WITHOUT_LINKS = ".links-not-listed";

/** Every path goes in a record of its own (GNU's type L), which takes any length. */
export function tarOf(name: string, files: [path: string, file: Blob][]): File {
  const all: typeof files = [...files, [WITHOUT_LINKS, new Blob()]];
  const parts = all.flatMap(([path, file]) => [...record("L", new Blob([path, "\0"])), ...record("0", file)]);
  return new File([...parts, new Uint8Array(2 * BLOCK)], name);
}

async function entriesOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const all: FileSystemEntry[] = [];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return all;
    all.push(...some);
  }
}

/** Makes one archive of all that is in a folder. */
export async function archiveOf(top: FileSystemDirectoryEntry): Promise<File> {
  const files: [string, File][] = [];
  let count = 0;
  const add = async (entry: FileSystemEntry) => {
    if (++count > MAX_FOLDER_FILES) {
      throw new Failure("input", `${top.name}: it has more than ${MAX_FOLDER_FILES} files, which is the limit`);
    }
    const refuse = (): never => {
      throw new Failure("input", `${entry.fullPath.slice(1)}: the browser could not read it`);
    };
    if (entry.isDirectory) {
      await Promise.all((await entriesOf(entry as FileSystemDirectoryEntry).catch(refuse)).map(add));
      return;
    }
    const file = new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    files.push([entry.fullPath.slice(top.fullPath.length + 1), await file.catch(refuse)]);
  };
  await add(top);
  return tarOf(
    top.name,
    files.sort(([a], [b]) => (a < b ? -1 : 1)),
  );
}
