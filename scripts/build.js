// Leaves the static site in dist/web, the JavaScript library in dist/lib, and the command, with that site inside it, at dist/elfwright.
// For the npm package, the command is also in dist/native, and as WebAssembly at dist/command.wasm.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { importMemory } from "./import-memory.js";
import { installNodePackages } from "./install.js";
import { packModule } from "./pack-module.js";
import { buildCommand, commandName, root, run, runScript } from "./run.js";

/** With the command's own flags, the core is compiled once for both. */
const goRun = (...args) => run("go", ["run", "-trimpath", ...args], { CGO_ENABLED: "0" });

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
  runScript("vite/bin/vite.js", ["build", "jsbridge", "--logLevel=warn"]);
  runScript("typescript/bin/tsc", ["--project", "jsbridge/tsconfig.lib.json"]);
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

function buildCommands() {
  const name = commandName(process.platform);
  buildCommand(`dist/${name}`);
  cpSync(join(root, "dist", name), join(root, `dist/native/${process.platform}-${process.arch}`, name));
  goRun("./wasm/build", "-command", "dist/command.wasm");
  const goRoot = execFileSync("go", ["env", "GOROOT"], { cwd: root, encoding: "utf8" }).trim();
  writeFileSync(join(root, "dist/wasm_exec.cjs"), readFileSync(join(goRoot, "lib/wasm/wasm_exec.js")));
}

installNodePackages();
goRun("./wasm/build", "dist/elfwright.wasm");
writeFileSync(join(root, "dist/edge.wasm"), importMemory(readFileSync(join(root, "dist/elfwright.wasm"))));
await packModule(join(root, "dist/elfwright.wasm"));
goRun("./jsbridge/gentypes", "jsbridge/src/api.generated.ts");
runScript("vite/bin/vite.js", ["build", "frontend", "--logLevel=warn"]);
buildLibrary();
run(process.execPath, ["frontend/widget/build.js"]);
embedSite();
buildCommands();
