// The product as users install it, outside the checkout, with the manual's examples.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { chromium } from "@playwright/test";
import { build, createServer, preview } from "vite";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { installGoTool } from "../../scripts/install.js";
import { browserPath, launchOptions, root } from "../../scripts/run.js";
import { startServe } from "./hosts.js";
import { DAMAGED, LIBRARY, native, pathOf } from "./samples.js";

const scratch = mkdtempSync(join(tmpdir(), "elfwright-package-"));
afterAll(() => rmSync(scratch, { recursive: true }));

/** As in a user's shell, without what `npm test` has put in the environment about our own package. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name)),
);
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

function folder(name, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(scratch, name, path)), { recursive: true });
    writeFileSync(join(scratch, name, path), text);
  }
  return join(scratch, name);
}

/** The first block of code after a heading of the manual. */
const example = (page, heading) =>
  readFileSync(join(root, "docs", page), "utf8")
    .split(`# ${heading}\n`)[1]
    .match(/```\w+\n(.*?)```/s)[1];

const FINDING = /^error: reloc\/symbol-index/m;

async function install(name, specifier, ...options) {
  const project = folder(name, {
    "package.json": '{"type":"module"}',
    "example.js": example("embed/libraries.md", "In Node"),
  });
  await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...options, specifier);
  return project;
}

async function expectCommandChecks(program) {
  await expect(run(scratch, program, "check", pathOf(DAMAGED))).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringMatching(FINDING),
  });
}

async function expectWorking(project) {
  const program = join(project, "node_modules/.bin/elfwright");
  await expectCommandChecks(program);
  expect(await run(project, "node", "example.js", pathOf(DAMAGED))).toMatch(FINDING);
  const host = await startServe({}, [], program);
  onTestFinished(() => host.stop());
  expect(await (await fetch(host.url)).text()).toContain("<title>Elfwright");
}

let packed;

beforeAll(async () => {
  // Other tests are running what the tree holds, and npm 10 would build it again despite --ignore-scripts.
  const manifest = { ...JSON.parse(readFileSync(join(root, "package.json"))), scripts: {} };
  const copy = folder("built", { "package.json": JSON.stringify(manifest) });
  for (const path of manifest.files) cpSync(join(root, path), join(copy, path), { recursive: true });
  const tarball = await run(copy, "npm", "pack", "--silent", "--pack-destination", scratch);
  packed = await install("packed", join(scratch, tarball.trim()));
});

test("from npm pack, it checks a file and serves the page", () => expectWorking(packed));

/** Returns a folder with what a fresh clone has. */
async function copySource(name) {
  const files = await run(root, "git", "ls-files", "--cached", "--others", "--exclude-standard", "-z");
  for (const file of files.split("\0").filter(Boolean)) cpSync(join(root, file), join(scratch, name, file));
  return join(scratch, name);
}

test("from a git URL, it does the same", async () => {
  const repository = await copySource("repository");
  const commit = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm test";
  await run(repository, "sh", "-c", `git init -q && git add -A && ${commit}`);
  await expectWorking(await install("cloned", `git+file://${repository}`, "--allow-git=root"));
});

test("the Node client takes bytes, names its failures, and survives a cancel", async () => {
  const script = `import { readFileSync } from "node:fs";
    import { createClient } from "elfwright";
    const client = await createClient();
    const kind = (work) => work.then(() => "none", (failure) => failure.kind);
    const file = await client.open({ name: "a.so", bytes: readFileSync(process.argv[1]) });
    const running = kind(client.call("check", file, {}));
    client.cancel();
    const { total } = await client.call("relocs", file, { target: "vm_run", table: "RELR" });
    console.log(file.name, await running, total, await kind(client.open("absent")));`;
  const printed = await run(packed, "node", "--input-type=module", "--eval", script, pathOf(LIBRARY));
  expect(printed).toBe("a.so cancelled 7 input\n");
});

test.for(["nodenext", "preserve"])("its types work with --module %s", async (module) => {
  const typed = `import { createClient, type Opened } from "elfwright";
    declare const file: Opened;
    const client = await createClient();
    export const count: number = (await client.call("check", file, {})).errors;
    // @ts-expect-error
    await client.call("check", file, { onyl: [] });`;
  folder("packed", { "typed.ts": typed });
  await run(
    packed,
    join(root, "node_modules/.bin/tsc"),
    "--strict",
    "--noEmit",
    "--target",
    "es2023",
    "--module",
    module,
    "typed.ts",
  );
});

const SERVERS = {
  build: (config) => build(config).then(() => preview(config)),
  "development server": async (config) => (await createServer(config)).listen(),
};

/** Bundles a page of the installed project, and shows it. */
async function showBundled(files, serve = SERVERS.build) {
  folder("packed", files);
  const address = { host: "127.0.0.1", port: 0 };
  const config = { root: packed, configFile: false, logLevel: "warn", preview: address, server: address };
  const [server, browser] = await Promise.all([serve(config), chromium.launch(launchOptions())]);
  onTestFinished(() => Promise.all([browser.close(), server.close()]));
  const tab = await browser.newPage();
  await tab.goto(server.resolvedUrls.local[0]);
  return tab;
}

test.skipIf(!browserPath()).for(Object.keys(SERVERS))("its element shows a finding in Vite's %s", async (name) => {
  const files = { "index.html": example("embed/widget.md", "From the npm package") };
  const inputs = { "public/crash.o": readFileSync(pathOf(DAMAGED)), "public/good.so": readFileSync(pathOf(LIBRARY)) };
  const tab = await showBundled({ ...files, ...inputs }, SERVERS[name]);
  await tab.getByRole("button", { name: "Analyse crash.o" }).click();
  expect(await tab.frameLocator("iframe").locator(".finding").first().textContent()).toContain("reloc/symbol-index");
  await tab.locator("elfwright-viewer").evaluate((viewer) => Object.assign(viewer, { src: "good.so", open: true }));
  await tab.frameLocator("iframe").getByText("No error was found").waitFor();
});

test.skipIf(!browserPath())("bundled for a browser, it reads a file", async () => {
  const page = '<input type="file"><output></output><script type="module" src="./page.js"></script>';
  const tab = await showBundled({ "index.html": page, "page.js": example("embed/libraries.md", "In a browser") });
  await tab.waitForFunction(() => document.querySelector("input").onchange);
  await tab.setInputFiles("input", pathOf(LIBRARY));
  const { total } = JSON.parse(native("relocs", LIBRARY, "--table=RELR", "--format=json"));
  expect(await tab.locator("output:not(:empty)").textContent()).toBe(`${total} packed relocations`);
});

test("go install gives a working command line, which says that it cannot serve", async () => {
  await run(await copySource("unbuilt"), "env", `GOBIN=${scratch}`, "go", "install", "-trimpath", "./cmd/elfwright");
  await expectCommandChecks(join(scratch, "elfwright"));
  await expect(run(scratch, "./elfwright", "serve", "--listen=0")).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining("lacks the web page"),
  });
});

test.for([
  ["manual", example("embed/libraries.md", "Go")],
  ["0.1.0", readFileSync(new URL("released-example.go.txt", import.meta.url))],
])("the Go example (%s) runs in a module of its own", async ([name, source]) => {
  const ours = "github.com/elfwright/elfwright";
  const module = folder(`go-${name}`, {
    "main.go": source,
    "go.mod": `module example\nrequire ${ours} v0.0.0\nreplace ${ours} => ${root}\n`,
    "go.sum": readFileSync(join(root, "go.sum")),
  });
  expect(await run(module, "go", "run", "-mod=mod", ".", pathOf(DAMAGED))).toMatch(FINDING);
});

test("actionlint accepts the manual's workflow with the Action, and knows its inputs", async () => {
  const workflow = example("embed/github.md", "Checking attachments").replace("OWNER/elfwright@COMMIT", "./");
  const action = readFileSync(join(root, "action.yml"), "utf8");
  // actionlint looks inside a composite action's steps only if they are a workflow's.
  const inputs = [...action.matchAll(/^ {2}([\w-]+):\n {4}description/gm)].map(
    ([, name]) => `${name}: { type: string }`,
  );
  const steps = `on:\n  workflow_dispatch:\n    inputs: { ${inputs.join(", ")} }
jobs:\n  steps:\n    runs-on: ubuntu-latest\n    steps:${action.split("steps:")[1]}`;
  const lint = (text) => {
    const files = {
      ".git/HEAD": "",
      "action.yml": action,
      ".github/workflows/a.yml": text,
      ".github/workflows/b.yml": steps,
    };
    return run(folder("workflow", files), installGoTool("actionlint"));
  };
  expect(await lint(workflow)).toBe("");
  await expect(lint(workflow.replace("author:", "auhtor:"))).rejects.toMatchObject({
    stdout: expect.stringContaining("auhtor"),
  });
});
