// The site has the module as xz, which the page expands itself: that needs nothing of the server, and is a third smaller than gzip.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { compress } from "./seven-zip.js";

/** WebAssembly's instructions have no alignment, so the coder ignores a byte's position, and looks at more of the byte before. */
const METHOD = "-m0=lzma2:d=32m:pb=0:lc=4";

/** Writes PATH.xz, unless it is already of this module: compressing takes many seconds. */
export async function packModule(path) {
  const module = readFileSync(path);
  const [packed, stamp] = [`${path}.xz`, `${path}.xz.of`];
  const digest = createHash("sha256").update(module).digest("hex");
  if (existsSync(packed) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  writeFileSync(packed, await compress("xz", [{ name: "module", bytes: module }], METHOD));
  writeFileSync(stamp, digest);
}
