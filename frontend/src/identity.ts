// Files are told apart by their contents. Hashing all of a kernel would take longer than opening it.

const SAMPLES = 16;
const SAMPLE_BYTES = 64 * 1024;
const COMPARED_BYTES = 8 * 1024 * 1024;

async function read(file: Blob, start: number, length: number): Promise<Uint8Array> {
  return new Uint8Array(await file.slice(start, start + length).arrayBuffer());
}

/** The FNV-1a hash of a file's size and of a megabyte from all over it. `crypto.subtle` is missing on a page served over plain HTTP. */
export async function fingerprint(file: Blob): Promise<string> {
  const stride = Math.max(SAMPLE_BYTES, (file.size - SAMPLE_BYTES) / (SAMPLES - 1));
  const starts = Array.from({ length: SAMPLES }, (_, i) => Math.round(i * stride)).filter((start) => start < file.size);
  const samples = await Promise.all(starts.map((start) => read(file, start, SAMPLE_BYTES)));
  let hash = 0x811c9dc5 ^ file.size;
  for (const sample of samples)
    for (let i = 0; i < sample.length; i++) hash = Math.imul(hash ^ (sample[i] ?? 0), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** Settles whether two files with one fingerprint are the same. */
export async function haveSameBytes(a: Blob, b: Blob): Promise<boolean> {
  for (let start = 0; start < a.size; start += COMPARED_BYTES) {
    const [ours, theirs] = await Promise.all([read(a, start, COMPARED_BYTES), read(b, start, COMPARED_BYTES)]);
    for (let i = 0; i < ours.length; i++) if (ours[i] !== theirs[i]) return false;
  }
  return a.size === b.size;
}

/** A `File` is a snapshot: the browser refuses it once the file has been written, moved or deleted. */
export function isReadable(file: Blob): Promise<boolean> {
  return read(file, 0, 1).then(
    () => true,
    () => false,
  );
}
