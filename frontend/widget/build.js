// Adds the widget to the site in dist/web: widget.js, and the viewer that it shows in a frame.
// Adds the element, with its own copy of both files that it loads, to the library in dist/lib.
import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "vite";
import { root } from "../../scripts/run.js";
import page from "../vite.config.js";

const site = join(root, "dist/web");
const library = join(root, "dist/lib");

async function bundle(entry, format, define) {
  const lib = { entry: join(root, "frontend/widget", entry), formats: [format], name: "elfwright" };
  const [{ output }] = await build({
    configFile: false,
    logLevel: "warn",
    define,
    build: { write: false, target: page.build.target, lib },
  });
  return { script: output[0].code, style: output.find(({ fileName }) => fileName.endsWith(".css"))?.source };
}

const digest = (text, encoding) => createHash("sha256").update(text).digest(encoding);

/**
 * The viewer is one file, for a sandboxed frame sends no cookies with what it fetches, and a
 * tracker may lie behind a login. That also lets its policy forbid every request.
 */
function viewerPage({ script, style }) {
  const inline = script.replace(/<(?=!--|\/?script)/gi, "\\x3c");
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${digest(inline, "base64")}' 'wasm-unsafe-eval'`,
    `style-src 'sha256-${digest(style, "base64")}'`,
    "worker-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<title>Elfwright</title>
<style>${style}</style>
<body><script>${inline}</script></body>
</html>
`;
}

const viewer = viewerPage(await bundle("viewer/main.ts", "iife"));
const module = `assets/${readdirSync(join(site, "assets")).find((name) => name.includes(".wasm"))}`;

async function writeLoader(folder, { entry, format, name, viewerPath, modulePath }) {
  const define = { VIEWER_PATH: JSON.stringify(viewerPath), MODULE_PATH: JSON.stringify(modulePath) };
  writeFileSync(join(folder, name), (await bundle(entry, format, define)).script);
  writeFileSync(join(folder, viewerPath), viewer);
}

// The hashes keep a cached widget.js with the viewer and the module of its own version.
await writeLoader(site, {
  entry: "loader/script.ts",
  format: "iife",
  name: "widget.js",
  viewerPath: `assets/viewer-${digest(viewer, "hex").slice(0, 8)}.html`,
  modulePath: module,
});

const modulePath = "./viewer.bin";
copyFileSync(join(site, module), join(library, modulePath));
await writeLoader(library, {
  entry: "loader/package.ts",
  format: "es",
  name: "element.js",
  // Vite's development server edits any .html file that it serves, and the policy's hash would then refuse the script.
  viewerPath: "./viewer.htm",
  modulePath,
});
