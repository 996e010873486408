import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, type Page, test } from "@playwright/test";
import { GITEA, REDMINE } from "../../../scripts/trackers.js";
import { save } from "../../test/driver";
import { activate, analyseButton, FAULTY, FINDING, HEALTHY, viewerOf } from "./driver";
import { PASSWORD, startGitea, startRedmine, type Tracker } from "./trackers";

let tracker: Tracker | undefined;

test.afterEach(() => tracker?.stop());

function zipped(name: string, path: string) {
  const zip = test.info().outputPath(name);
  execFileSync("zip", ["--junk-paths", zip, path]);
  return zip;
}

const attachments = () => [zipped("crash.zip", FAULTY), ...save({ "notes.txt": "It links, then lies." })];

/** Clicks the button of crash.zip, reads the finding, and visits the workbench. Nothing may be sent meanwhile. */
async function readFinding(page: Page) {
  const sent: string[] = [];
  page.on("request", (request) => request.method() !== "GET" && sent.push(request.url()));
  await expect(analyseButton(page, "")).toHaveCount(1);
  await analyseButton(page, "crash.zip").click();
  const viewer = viewerOf(page, "crash.zip");
  await expect(viewer.getByText("This file is faulty.")).toBeVisible();
  await expect(viewer.getByRole("group").first()).toContainText(FINDING);
  await page.screenshot({ path: test.info().outputPath("compact.png"), fullPage: true });

  await activate(page.getByRole("button", { name: "Expand" }));
  await activate(viewer.getByRole("tab", { name: "Relocations" }));
  await expect(viewer.getByRole("row", { name: "R_BPF" }).first()).toBeVisible();
  await page.screenshot({ path: test.info().outputPath("expanded.png") });
  await activate(page.getByRole("button", { name: "Collapse" }));
  await activate(page.getByRole("dialog").getByRole("button", { name: "Close" }));
  expect(sent).toEqual([]);
}

/** The attachment is private: without the session there is nothing to analyse. */
async function expectRefusal(page: Page, reason: RegExp) {
  await page.context().clearCookies();
  await activate(analyseButton(page, "crash.zip"));
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(reason);
}

test("in a private repository of Gitea, under a policy that forbids WebAssembly", async ({ page }) => {
  test.skip(!existsSync(GITEA), "npm test fetches Gitea");
  tracker = await startGitea();
  const headers = { Authorization: `Basic ${btoa(`reporter:${PASSWORD}`)}` };
  const repository = { data: { name: "linker", private: true }, headers };
  await expect(await page.request.post(`${tracker.url}/api/v1/user/repos`, repository)).toBeOK();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(`${tracker.url}/user/login?redirect_to=/reporter/linker/issues/new`);
  await page.getByLabel("Username or Email").fill("reporter");
  await page.locator("#password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign In", exact: true }).click();

  const attach = async (form: string, files: string[], total: number) => {
    const chooser = page.waitForEvent("filechooser");
    await page.locator(`${form} .dropzone.dz-clickable`).click({ position: { x: 8, y: 8 } });
    await (await chooser).setFiles(files);
    await expect(page.locator(`${form} .files input`)).toHaveCount(total);
  };
  await page.getByPlaceholder("Title").fill("Every name in the debugger is the compiler's");
  await page.getByPlaceholder("Leave a comment").fill("The object is attached.");
  await attach("#new-issue", attachments(), 2);
  await page.getByRole("button", { name: "Create Issue" }).click();
  await page.waitForURL(/issues\/1$/);

  // A script of the page's own is needed here: what the test evaluates is exempt from the policy.
  const body = "WebAssembly.compile(new Uint8Array(8)).catch((error) => { window.refusal = error; })";
  await page.route("**/probe.js", (route) => route.fulfill({ body, contentType: "text/javascript" }));
  await page.addScriptTag({ url: "/probe.js" });
  await expect.poll(() => page.evaluate("String(window.refusal)")).toMatch(/Content Security policy/i);
  await readFinding(page);

  // Gitea saves an edited comment without loading the page again.
  await page.locator(".comment.first .context-dropdown").click();
  await page.locator(".comment.first .edit-content").click();
  await expect(page.locator(".edit-content-zone .files input")).toHaveCount(2);
  await attach(".edit-content-zone", [zipped("mended.zip", HEALTHY)], 3);
  await page.locator(".edit-content-zone").getByRole("button", { name: "Save" }).click();
  await activate(analyseButton(page, "mended.zip"));
  await expect(viewerOf(page, "mended.zip").getByText("No error was found")).toBeVisible();
  await expect(analyseButton(page, "")).toHaveCount(2);
  await expectRefusal(page, /answered 404/);
});

test("in a private project of Redmine, with the widget on another origin", async ({ page, baseURL }) => {
  test.skip(!existsSync(REDMINE), "npm test fetches Redmine");
  tracker = await startRedmine(new URL("widget.js", baseURL).href);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(`${tracker.url}/projects/linker/issues/new`);
  await page.getByLabel("Login").fill("admin");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Login" }).click();

  await page.getByLabel("Subject").fill("Every name in the debugger is the compiler's");
  await page.locator("input[type=file]").setInputFiles(attachments());
  await expect(page.locator(".attachments_fields input.token[value*='.']")).toHaveCount(2);
  await page.getByRole("button", { name: "Create", exact: true }).click();
  await page.waitForURL(/issues\/1$/);
  await readFinding(page);
  await expectRefusal(page, /sign in/);
});
