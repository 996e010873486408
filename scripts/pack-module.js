// The site has the module as xz, which the page expands itself: that needs nothing of the server, and is a third smaller than gzip.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

/** Writes PATH.xz, unless it is already of this module: compressing takes many seconds. */
export async function packModule(path) {
  const module = readFileSync(path);
  const [packed, stamp] = [`${path}.xz`, `${path}.xz.of`];
  const digest = createHash("sha256").update(module).digest("hex");
  if (existsSync(packed) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  const { default: lzma } = await import("lzma-native"); // only now is it sure to be installed
  writeFileSync(packed, await lzma.compress(module, { check: lzma.CHECK_CRC32 }));
  writeFileSync(stamp, digest);
}
