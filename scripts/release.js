// npm run release: leaves in dist/release an archive for each system, the npm package, and their checksums. It publishes nothing.
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildCommand, commandName, root, run, runNpm } from "./run.js";
import { compress } from "./seven-zip.js";

/** Each has Go's name, and Node's. */
const SYSTEMS = { linux: "linux", darwin: "darwin", windows: "win32" };
const MACHINES = { amd64: "x64", arm64: "arm64" };

const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const release = join(root, "dist/release");
const staging = join(root, "dist/staging");
const npmPackage = join(staging, "package");

const read = (...path) => readFileSync(join(...path));
const filesOf = (folder, inArchive) =>
  readdirSync(folder)
    .sort()
    .map((name) => ({ name: `${inArchive}/${name}`, bytes: read(folder, name) }));

function sharedFiles() {
  run(join(root, "dist", commandName(process.platform)), ["manpages", join(staging, "man1")]);
  return [
    ...["LICENSE", "README.md", "CHANGELOG.md"].map((name) => ({ name, bytes: read(root, name) })),
    ...filesOf(join(staging, "man1"), "man/man1"),
    ...filesOf(join(root, "scripts/completions"), "completions"),
  ];
}

async function releaseFor(GOOS, GOARCH, shared) {
  const name = commandName(SYSTEMS[GOOS]);
  const command = join(npmPackage, `dist/native/${SYSTEMS[GOOS]}-${MACHINES[GOARCH]}`, name);
  buildCommand(command, { GOOS, GOARCH });
  const folder = `elfwright-${manifest.version}-${GOOS}-${GOARCH}`;
  const files = [{ name, bytes: read(command), isProgram: true }, ...shared].map((file) => ({
    ...file,
    name: `${folder}/${file.name}`,
  }));
  if (GOOS === "windows") writeFileSync(join(release, `${folder}.zip`), await compress("zip", files));
  else writeFileSync(join(release, `${folder}.tar.gz`), gzipSync(await compress("tar", files)));
}

/** It is packed from a copy without scripts, since "prepare" would build it again for this machine alone. */
function packForNpm() {
  for (const path of [...manifest.files.filter((path) => path !== "dist/native"), "LICENSE", "README.md"]) {
    cpSync(join(root, path), join(npmPackage, path), { recursive: true });
  }
  const { scripts, devDependencies, ...forUsers } = manifest;
  writeFileSync(join(npmPackage, "package.json"), `${JSON.stringify(forUsers, null, 2)}\n`);
  runNpm(["pack", "--silent", "--pack-destination", "dist/release", "./dist/staging/package"]);
}

function writeChecksums() {
  const line = ({ name, bytes }) => `${createHash("sha256").update(bytes).digest("hex")}  ${name.slice(2)}\n`;
  writeFileSync(join(release, "SHA256SUMS"), filesOf(release, ".").map(line).join(""));
}

for (const folder of [release, staging]) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}
const shared = sharedFiles();
for (const GOOS of Object.keys(SYSTEMS)) {
  for (const GOARCH of Object.keys(MACHINES)) await releaseFor(GOOS, GOARCH, shared);
}
packForNpm();
writeChecksums();
rmSync(staging, { recursive: true });
console.log(readFileSync(join(release, "SHA256SUMS"), "utf8"));
