import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { defineConfig } from "vite";

/** Adds the service worker, with the list of files to keep. */
const offline = {
  name: "offline",
  enforce: "post",
  generateBundle(_, bundle) {
    const files = JSON.stringify(Object.keys(bundle).map((name) => (name === "index.html" ? "./" : name)));
    const version = createHash("sha256").update(bundle["index.html"].source).digest("hex").slice(0, 16);
    const script = readFileSync(new URL("offline.js", import.meta.url), "utf8");
    const source = `const FILES = ${files};\nconst VERSION = "${version}";\n${script}`;
    this.emitFile({ type: "asset", fileName: "offline.js", source });
  },
};

/** The samples are mostly padding, and few servers compress a type that they do not know. */
const packSamples = {
  name: "pack-samples",
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle)) {
      if (file.originalFileNames?.[0]?.includes("samples/")) file.source = gzipSync(file.source);
    }
  },
};

export default defineConfig({
  base: "./",
  plugins: [packSamples, offline],
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The content security policy admits no data: URL.
    assetsInlineLimit: 0,
    modulePreload: false,
    target: ["chrome123", "firefox128", "safari17.5"],
  },
});
