// Starts real trackers on loopback, set up as docs/embed/widget.md says.
import { execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { expect } from "@playwright/test";
import { GITEA, REDMINE } from "../../../scripts/trackers.js";

export const PASSWORD = randomUUID();

export interface Tracker {
  url: string;
  stop(): Promise<void>;
}

const NOBODY = 65534;

/** The policy of Gitea 1.27. It permits neither WebAssembly nor inline scripts. */
const GITEA_POLICY = `default-src * data: blob:; script-src * 'nonce-${randomUUID()}'; style-src * 'unsafe-inline'`;

function writeFiles(directory: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
}

/** Runs a server until its log has an announcement. Stopping it also removes `scratch`. */
async function serve(command: string[], options: SpawnOptions, announcement: RegExp, scratch: string) {
  const server = spawn(command[0], command.slice(1), options);
  const ended = once(server, "close").finally(() => rmSync(scratch, { recursive: true, maxRetries: 5 }));
  let log = "";
  const announced = await new Promise<string[]>((resolve, reject) => {
    for (const stream of [server.stdout, server.stderr]) {
      stream?.on("data", (text) => {
        log += text;
        const match = announcement.exec(log);
        if (match) resolve(match);
      });
    }
    ended.then(() => reject(new Error(`${command[0]} ended:\n${log}`)), reject);
  });
  const stop = async () => {
    server.kill("SIGKILL");
    await ended;
  };
  return { announced, stop };
}

/** Gitea must know its address before it listens. So we take a port, and pass each connection on to its socket. */
async function relayTo(socket: string) {
  const relay = createServer((client) => pipeline(client, connect(socket), client, () => {}));
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

/** A Gitea that serves the widget itself, and has the user "reporter". */
export async function startGitea(): Promise<Tracker> {
  const home = mkdtempSync(join(tmpdir(), "elfwright-gitea-"));
  const socket = join(home, "socket");
  const url = await relayTo(socket);
  writeFiles(home, {
    "custom/conf/app.ini": `
      [server]
      PROTOCOL = http+unix
      HTTP_ADDR = ${socket}
      ROOT_URL = ${url}/
      DISABLE_SSH = true
      OFFLINE_MODE = true
      [database]
      DB_TYPE = sqlite3
      SQLITE_JOURNAL_MODE = MEMORY
      ; Two uploads write at once, and on a busy machine the second must wait long for the first.
      SQLITE_TIMEOUT = 120000
      [security]
      INSTALL_LOCK = true
      [cron.update_checker]
      ENABLED = false`,
    "custom/templates/custom/header.tmpl": `<meta http-equiv="Content-Security-Policy" content="${GITEA_POLICY}">`,
    "custom/templates/custom/footer.tmpl": '<script src="{{AppSubUrl}}/assets/elfwright/widget.js" defer></script>',
  });
  cpSync("dist/web", join(home, "custom/public/assets/elfwright"), { recursive: true });

  // Gitea does not run as root, and another user may not be able to reach the checkout.
  const gitea = join(home, "gitea");
  cpSync(GITEA, gitea);
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, home]);
  const options = { ...user, cwd: home, env: { PATH: process.env.PATH, HOME: home, GITEA_WORK_DIR: home } };

  execFileSync(gitea, ["migrate"], options);
  const account = ["--username=reporter", "--email=reporter@example.com", `--password=${PASSWORD}`];
  execFileSync(gitea, ["admin", "user", "create", ...account, "--must-change-password=false"], options);
  const { stop } = await serve([gitea, "web"], options, /Starting new Web server/, home);
  await expect(() => fetch(`${url}/api/healthz`)).toPass(); // it says so before it listens
  return { url, stop };
}

/** A Redmine whose theme loads the widget from another origin, and whose user is "admin". */
export async function startRedmine(widgetUrl: string): Promise<Tracker> {
  const cwd = join(REDMINE, "usr/share/redmine");
  mkdirSync(join(cwd, "instances"), { recursive: true });
  const instance = mkdtempSync(join(cwd, "instances/test-"));
  writeFiles(instance, { "config/database.yml": `production: { adapter: sqlite3, database: "${instance}/db" }` });
  writeFiles(cwd, {
    "Gemfile.local": 'gem "sqlite3"\ngem "webrick"\n',
    "public/themes/elfwright/stylesheets/application.css": "@import url(../../../stylesheets/application.css);",
    "public/themes/elfwright/javascripts/theme.js": `document.head.append(Object.assign(document.createElement("script"), { src: "${widgetUrl}" }));`,
  });

  // Where the system's Ruby looks, it now looks in the unpacked packages too.
  const mirrored = (paths: string) => {
    const system = execFileSync("ruby", ["-e", `print (${paths}).join(":")`], { encoding: "utf8" }).split(":");
    return [...system.map((path) => join(REDMINE, path)), ...system].join(":");
  };
  const env = {
    PATH: process.env.PATH,
    HOME: instance,
    LANG: "C.UTF-8",
    GEM_PATH: mirrored("Gem.default_path"),
    RUBYLIB: mirrored("$LOAD_PATH.grep(/vendor_ruby/)"),
    LD_LIBRARY_PATH: mirrored('[RbConfig::CONFIG["archlibdir"]]'),
    REDMINE_INSTANCE: basename(instance),
    SECRET_KEY_BASE: randomUUID(),
    PASSWORD,
  };
  const command = ["ruby", join(import.meta.dirname, "redmine.rb")];
  const { announced, stop } = await serve(command, { cwd, env }, /listening on port (\d+)\n/, instance);
  return { url: `http://127.0.0.1:${announced[1]}`, stop };
}
