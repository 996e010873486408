// Leaves the static site in dist/web, the JavaScript library in dist/lib, and the command, with that site inside it, at dist/elfwright.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { importMemory } from "./import-memory.js";
import { installNodePackages } from "./install.js";
import { packModule } from "./pack-module.js";
import { root, run } from "./run.js";

function embedSite() {
  const built = join(root, "dist/web");
  const embedded = join(root, "frontend/site");
  for (const name of readdirSync(embedded)) {
    if (name !== ".gitignore") rmSync(join(embedded, name), { recursive: true });
  }
  for (const entry of readdirSync(built, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const source = join(entry.parentPath, entry.name);
    const target = join(embedded, `${relative(built, source)}.gz`);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, gzipSync(readFileSync(source)));
  }
}

function buildLibrary() {
  run("npx", ["vite", "build", "jsbridge", "--logLevel=warn"]);
  run("npx", ["tsc", "--project", "jsbridge/tsconfig.lib.json"]);
  const rewrite = (name, from, to) => {
    const path = join(root, "dist/lib", name);
    writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  };
  // The comment kept our bundler from inlining the module, and would keep a user's from copying it.
  rewrite("browser.js", "/* @vite-ignore */", "");
  // Node's rules of resolution, which a user's compiler may follow, want the extension.
  for (const name of readdirSync(join(root, "dist/lib"))) {
    if (name.endsWith(".d.ts")) rewrite(name, /(from "\.\/[^"]+)"/g, '$1.js"');
  }
}

installNodePackages();
run("go", ["run", "-trimpath", "./wasm/build", "dist/elfwright.wasm"], { CGO_ENABLED: "0" });
writeFileSync(join(root, "dist/edge.wasm"), importMemory(readFileSync(join(root, "dist/elfwright.wasm"))));
await packModule(join(root, "dist/elfwright.wasm"));
// With the command's own flags, the core is compiled once for both.
run("go", ["run", "-trimpath", "./jsbridge/gentypes", "jsbridge/src/api.generated.ts"], { CGO_ENABLED: "0" });
run("npx", ["vite", "build", "frontend", "--logLevel=warn"]);
buildLibrary();
run("node", ["frontend/widget/build.js"]);
embedSite();
run("go", ["build", "-trimpath", "-ldflags=-s -w", "-o", "dist/elfwright", "./cmd/elfwright"], { CGO_ENABLED: "0" });
