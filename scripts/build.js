// Leaves the static site in dist/web, and the command, with that site inside it, at dist/elfwright.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { installNodePackages } from "./install.js";
import { root, run } from "./run.js";

const GO_BUILD = ["build", "-trimpath", "-ldflags=-s -w"];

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

installNodePackages();
run("go", [...GO_BUILD, "-buildmode=c-shared", "-o", "dist/elfwright.wasm", "./wasm/module"], {
  GOOS: "wasip1",
  GOARCH: "wasm",
});
run("go", ["run", "./jsbridge/gentypes", "jsbridge/src/api.generated.ts"]);
run("npx", ["vite", "build", "frontend", "--logLevel=warn"]);
embedSite();
run("go", [...GO_BUILD, "-o", "dist/elfwright", "./cmd/elfwright"], { CGO_ENABLED: "0" });
