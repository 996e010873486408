// The issue trackers that the widget is tested in. Both go into .cache, and neither changes the system.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempt, root, which } from "./run.js";

const GITEA_PREFIX = join(root, ".cache/gitea-1.25");
export const GITEA = join(GITEA_PREFIX, "bin/gitea");
export const REDMINE = join(root, ".cache/redmine");

/** Redmine reaches its JavaScript by relative links, so we need our own copy even of what the system has. */
const REDMINE_PACKAGES = "redmine redmine-sqlite ruby-jquery-rails libjs-jquery libjs-jquery-ui".split(" ");

/** The program is all that we need of the package: the tests use the system's git. */
function installGitea() {
  const from = ["--override-channels", "--channel=conda-forge"];
  return attempt("micromamba", ["create", "--yes", "--quiet", "--no-deps", ...from, "-p", GITEA_PREFIX, "gitea=1.25"]);
}

/** Unpacks Redmine and whatever it needs that is not installed. No package's scripts run, so no service is set up. */
function unpackRedmine() {
  const partial = `${REDMINE}.partial`;
  const downloads = join(partial, "downloads");
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(downloads, { recursive: true });
  const apt = (...args) => execFileSync("apt-get", args, { cwd: downloads, encoding: "utf8", stdio: "pipe" });
  const plan = apt("install", "--simulate", "--reinstall", "--no-install-recommends", ...REDMINE_PACKAGES);
  apt("download", ...plan.match(/(?<=^Inst )\S+/gm));
  for (const name of readdirSync(downloads)) execFileSync("dpkg-deb", ["--extract", join(downloads, name), partial]);
  rmSync(downloads, { recursive: true });
  // These are links into the system's /etc and /var.
  for (const name of ["Gemfile.lock", "instances", "config/database.yml"]) {
    rmSync(join(partial, "usr/share/redmine", name));
  }
  renameSync(partial, REDMINE);
}

/** Fetches the trackers that are not there yet, and returns a sentence for each that is still missing. */
export function installTrackers() {
  if (!existsSync(GITEA) && which("micromamba")) installGitea();
  try {
    if (!existsSync(REDMINE) && which("apt-get") && which("ruby")) unpackRedmine();
  } catch (error) {
    console.error(error.message); // the other tests can still run
  }
  return [
    !existsSync(GITEA) && "the widget in Gitea: it comes from conda-forge, which needs micromamba",
    !existsSync(REDMINE) && "the widget in Redmine: it comes from Debian, and needs apt-get and ruby",
  ].filter(Boolean);
}
