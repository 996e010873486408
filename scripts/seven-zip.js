// Archives are made by 7-Zip's library as WebAssembly, which runs on any machine and needs no install script.
import { posix } from "node:path";

/** Every file has this time, so that the same files give the same archive. Zip has no date before 1980. */
const MODIFIED = Date.UTC(2000, 0);

/** Returns an archive of a type such as "xz", "tar" or "zip". Each file has a `name` and `bytes`, and may have `isProgram`. */
export async function compress(type, files, ...options) {
  const { default: load } = await import("7z-wasm"); // only now is it sure to be installed
  const { FS, callMain } = await load({ print() {} });
  for (const { name, bytes, isProgram } of files) {
    FS.mkdirTree(posix.dirname(`/${name}`));
    FS.writeFile(name, bytes);
    FS.chmod(name, isProgram ? 0o755 : 0o644);
    FS.utime(name, MODIFIED, MODIFIED);
  }
  const archive = `archive.${type}`;
  const status = callMain(["a", ...options, archive, ...files.map(({ name }) => name)]);
  if (status !== 0) throw new Error(`7-Zip could not write the ${type} archive: status ${status}`);
  return FS.readFile(archive);
}
