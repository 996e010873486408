// The widget on pages of our own making. trackers.spec.ts has it in real ones.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import { expect, type Page, test } from "@playwright/test";
import { composeArchive, composeObject } from "../../test/object";
import { activate, analyseButton, FAULTY, FINDING, HEALTHY, viewerOf } from "./driver";

/** The least that the widget needs of a page's policy. */
const POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; frame-src 'self'";
const UUID = "0b9d6c1e-3f52-4c7a-9e10-5a6b7c8d9e0f";

const FILES: Record<string, Buffer> = {
  "bad.o": readFileSync(FAULTY),
  "good.o": readFileSync(HEALTHY),
  core: execFileSync("tar", ["-xzOf", "testdata/crash/sample/shop.tar.gz", "shop.core"]),
  shop: execFileSync("tar", ["-xzOf", "testdata/crash/sample/shop.tar.gz", "shop"]),
  "words.bin": Buffer.from("only words\n"),
  "lib.a": composeArchive({ "one.o": composeObject({ symbol: 9 }), "two.o": composeObject({}) }),
};

async function visit(page: Page, content: string, { policy = POLICY, attributes = "" } = {}) {
  await page.route(/\/(files|attachments\/download\/\d+)\//, (route) => {
    const body = FILES[route.request().url().replace(/.*\//, "")];
    return route.fulfill(body ? { body } : { status: 404 });
  });
  const body = `<!doctype html><html lang=en><meta charset=utf-8><title>Issue</title>
    <script src=/widget.js ${attributes}></script><main><h1>Issue</h1>${content}</main>`;
  const headers = {
    "Content-Type": "text/html",
    "Content-Security-Policy": `${policy}; require-trusted-types-for 'script'`,
  };
  await page.route("**/issue", (route) => route.fulfill({ body, headers }));
  await page.goto("issue");
}

const opened = (name: string) => `<elfwright-viewer src="/files/${name}" open></elfwright-viewer>`;

test("until the click a page pays for one script, under 10 KB", async ({ page }) => {
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(new URL(request.url()).pathname));
  await visit(page, '<a href="/attachments/download/1/good.o">a</a><elfwright-viewer src="/files/bad.o">');
  await expect(analyseButton(page, "")).toHaveCount(2);
  expect(fetched).toEqual(["/issue", "/widget.js"]);
  expect((await (await page.request.get("widget.js")).body()).length).toBeLessThan(10_000);
});

test("only attachments that may hold an ELF file get a button", async ({ page }) => {
  const redmine = (name: string) => `<a href="/attachments/download/1/${name}">file</a>`;
  const offered = {
    "a.out": redmine("a.out"),
    vmlinux: redmine("vmlinux"),
    "libz.so.1.3": redmine("libz.so.1.3"),
    "libz.so.1.txt": redmine("libz.so.1.txt"),
    "my app.APK": redmine("my%20app.APK"),
    "100%.o": redmine("100%.o"),
    "\\u{202e}<b>.o": redmine("%E2%80%AE%3Cb%3E.o"),
    "wiki.o": '<a class="attachment" href="/attachments/7">wiki.o</a>',
    "gitea.tar.gz": `<a href="/team/repo/attachments/${UUID}"> <strong>gitea.tar.gz</strong> </a>`,
    "release.tgz": '<a href="/team/repo/releases/download/v1/release.tgz">file</a>',
    "gitlab.ko": `<a href="/-/project/3/uploads/${UUID.replaceAll("-", "")}/gitlab.ko">file</a>`,
    "reduced test case": '<a href="/attachment.cgi?id=4">reduced test case</a>',
    "chosen.txt": '<a class="artifact" href="/files/chosen.txt">file</a>',
  };
  const passedOver = [
    ...["notes.txt", "shot.PNG", "fix.patch", "test.c"].map(redmine),
    '<a href="/attachment.cgi?id=4&action=edit">Details</a>',
    '<a href="/attachments/7" data-method="delete">Delete</a>',
    '<a href="/files/good.o">not an attachment</a>',
    '<a href="http://127.0.0.1:1/attachments/download/1/good.o">another origin</a>',
    `<a href="/attachments/${UUID}"><img alt="">picture</a>`,
    `<div contenteditable>${redmine("draft.o")}</div>`,
    '<svg><a href="/attachments/download/1/drawn.o"></a></svg><a>no address</a>',
  ];
  await visit(page, [...passedOver, ...Object.values(offered)].join(""), { attributes: "data-links=.artifact" });
  const labels = () => page.getByRole("button").evaluateAll((all) => all.map((button) => button.ariaLabel));
  await expect.poll(labels).toEqual(Object.keys(offered).map((name) => `Analyse ${name}`));
});

test("buttons follow links that come, change and go, even if the script runs twice", async ({ page }) => {
  await visit(page, "<script src=/widget.js></script><p></p>");
  await page.locator("p").evaluate((p) => {
    p.append(Object.assign(document.createElement("a"), { href: "/attachments/download/1/good.o", text: "file" }));
  });
  await expect(analyseButton(page, "good.o")).toHaveCount(1);
  await page.getByRole("link").evaluate((link) => link.setAttribute("href", "/attachments/download/2/bad.o"));
  await activate(analyseButton(page, "bad.o"));
  await expect(analyseButton(page, "")).toHaveCount(1);
  await expect(viewerOf(page, "bad.o").getByRole("group").first()).toContainText(FINDING);
  await page.getByRole("link").evaluate((link) => link.remove());
  await expect(page.locator("button, iframe")).toHaveCount(0);
  await expect.poll(() => page.workers()).toEqual([]);
});

test("the element follows its attributes, and its workbench copies, saves and breaks no policy", async ({ page }) => {
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  await visit(page, '<elfwright-viewer src="/files/bad.o" name="crash.o"></elfwright-viewer>');
  await activate(analyseButton(page, "crash.o"));
  await expect(viewerOf(page, "crash.o").getByRole("group").first()).toContainText(FINDING);
  await page.locator("elfwright-viewer").evaluate((element) => {
    element.removeAttribute("name");
    element.setAttribute("src", "/files/good.o");
    element.setAttribute("open", "");
  });
  await expect(viewerOf(page, "good.o").getByText("No error was found")).toBeVisible();
  await expect(page.locator("iframe")).toHaveCount(1);
  await activate(page.getByRole("button", { name: "Expand" }));
  const viewer = viewerOf(page, "good.o");
  await activate(viewer.getByRole("tab", { name: "Relocations" }));
  await expect(viewer.getByRole("row", { name: "R_BPF" }).first()).toBeVisible();
  for (const tab of await viewer.getByRole("tab").all()) await activate(tab);
  await activate(viewer.getByRole("tab", { name: "Findings" }));
  await activate(viewer.getByRole("button", { name: "Copy as Markdown" }));
  await viewer.getByRole("button", { name: "Copied" }).waitFor();
  const download = page.waitForEvent("download");
  await activate(viewer.getByRole("button", { name: "Save JSON" }));
  expect(JSON.parse(readFileSync(await (await download).path(), "utf8"))).toMatchObject({ errors: 0 });
  expect(complaints).toEqual([]);
});

test("a member's finding leads to the workbench, and Escape leads back", async ({ page }) => {
  await visit(page, opened("lib.a"));
  const viewer = viewerOf(page, "lib.a");
  const height = async () => (await page.getByRole("dialog").boundingBox())?.height;
  await activate(viewer.getByRole("button", { name: "one.o" }).first());
  await expect(viewer.getByRole("button", { name: "All members" })).toBeVisible();
  await expect(viewer.getByRole("row", { selected: true })).toContainText(".rela.data[0]");
  await expect.poll(height).toBeGreaterThan(650);
  await viewer.getByRole("tab", { name: "Relocations" }).press("Escape");
  await expect(page.getByRole("button", { name: "Expand" })).toBeFocused();
  await expect(viewer.getByRole("tab")).toHaveCount(0);
  await expect.poll(height).toBeLessThan(500);

  await activate(page.getByRole("button", { name: "Expand" }));
  await expect(viewer.getByRole("tab", { name: "Relocations", selected: true })).toBeVisible();
  await page.getByRole("button", { name: "Collapse" }).press("Escape");
  await page.getByRole("button", { name: "Expand" }).waitFor();
  await activate(page.getByRole("button", { name: "Close" }));
  await expect(analyseButton(page, "lib.a")).toBeFocused();
  await expect(page.locator("iframe")).toHaveCount(0);
});

test("what goes wrong is said in the panel", async ({ page }) => {
  await visit(page, `${opened("gone.o")}${opened("words.bin")}<elfwright-viewer src="http://[" name="odd" open>`);
  const alertOf = (name: string) => page.getByRole("dialog", { name }).getByRole("alert");
  await expect(alertOf("gone.o")).toHaveText("The file could not be downloaded: the server answered 404.");
  await expect(alertOf("odd")).toContainText("cannot be reached");
  await expect(viewerOf(page, "words.bin").getByRole("alert")).toContainText(/words\.bin.*text/);
  await expect(page.getByRole("button", { name: "Expand" })).toHaveCount(0);
});

test("a policy that refuses the frame is named as the cause", async ({ page }) => {
  await page.clock.install();
  await visit(page, opened("good.o"), { policy: POLICY.replace("frame-src 'self'", "frame-src 'none'") });
  await expect(async () => {
    await page.clock.runFor(10_000);
    expect(await page.getByRole("alert").allTextContents()).toEqual([expect.stringContaining("in a frame")]);
  }).toPass();
});

test("the frame reaches neither the page nor the network, and only they hear each other", async ({ page }) => {
  await visit(page, opened("good.o") + opened("bad.o"));
  await viewerOf(page, "good.o").getByText("No error was found").waitFor();
  await viewerOf(page, "bad.o").getByText("This file is faulty").waitFor();
  const good = viewerOf(page, "good.o").locator("body");
  const bad = viewerOf(page, "bad.o").locator("body");
  await expect(good.evaluate(() => parent.document.title)).rejects.toThrow(/SecurityError/);
  await expect(good.evaluate(() => fetch("/widget.js", { mode: "no-cors" }))).rejects.toThrow(/Failed to fetch/);

  // Each listener has had its turn by the time that a later one hears the message.
  await page.evaluate(async () => {
    postMessage({ type: "expand", expanded: true });
    await new Promise((heard) => addEventListener("message", ({ source }) => source === window && heard(0)));
  });
  await expect(page.getByRole("button", { name: "Expand" })).toHaveCount(2);
  await good.evaluate(async () => {
    postMessage({ type: "layout", expanded: true }, "*");
    await new Promise((heard) => addEventListener("message", heard));
  });
  await expect(good.getByRole("tab")).toHaveCount(0);
  await bad.evaluate(() => parent.postMessage({ type: "expand", expanded: true }, "*"));
  await expect(page.getByRole("dialog", { name: "bad.o" })).toContainText("Collapse");
  await expect(page.getByRole("dialog", { name: "good.o" })).toContainText("Expand");

  const address = await page.locator("iframe").first().getAttribute("src");
  await visit(page, `<iframe src="${address}"></iframe>`);
  await expect(page.frameLocator("iframe").locator("body")).toContainText("only in a sandboxed frame");
});

test("a narrow panel has no axe violation and does not overflow", async ({ page }) => {
  await page.setViewportSize({ width: 400, height: 700 });
  await visit(page, opened("bad.o"));
  const viewer = viewerOf(page, "bad.o");
  await expect(viewer.getByRole("group").first()).toContainText(FINDING);
  await page.screenshot({ path: test.info().outputPath("narrow.png") });
  const { violations } = await new AxeBuilder({ page }).withTags(["wcag2a", "wcag2aa"]).analyze();
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
  for (const root of [page, viewer]) {
    await expect.poll(() => root.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth)).toBe(0);
  }
});

test("a core or a pasted backtrace is read with the page's other attachments", async ({ page }) => {
  const links = ["core", "shop", "gone"].map((name) => `<p><a href="/attachments/download/1/${name}">${name}</a></p>`);
  await visit(page, `<pre>make all</pre><pre>#0  0x4010e4 in ?? ()\n#1  0x401127 in ?? ()</pre>${links.join("")}`);
  await expect(analyseButton(page, "")).toHaveCount(4);
  for (const name of ["backtrace", "core"]) {
    await analyseButton(page, name).click();
    const viewer = viewerOf(page, name);
    await expect(viewer.getByRole("list", { name: "Frames" })).toContainText(/discounted.*total.*checkout.*shop.c:38/s);
    await expect(viewer.getByText(/gone: .* answered 404/i)).toBeVisible();
    await expect(viewer.getByLabel("A debuginfod server")).toHaveCount(0);
  }
});
