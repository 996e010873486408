import { fileURLToPath } from "node:url";

/** The path of a file under dist. This code is bundled into dist/lib. */
export function inPackage(path: string): string {
  const dist = "../";
  return fileURLToPath(new URL(dist + path, import.meta.url));
}
