// The static site, on a server that knows nothing of it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, resolve } from "node:path";
import { expect, test } from "@playwright/test";
import puppeteer from "puppeteer-core";
import { which } from "../../scripts/run.js";
import { fixture } from "./driver";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

const servers: Server[] = [];

function stopServers() {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
}

test.afterEach(stopServers);

/** Serves what `find` returns, and returns the origin and the paths asked for. */
async function serve(find: (path: string) => Buffer, headers = {}) {
  const asked: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    asked.push(url);
    const path = url.replace(/\/$/, "/index.html");
    try {
      const body = find(path);
      response
        .writeHead(200, { "Content-Type": TYPES[extname(path)] ?? "application/octet-stream", ...headers })
        .end(body);
    } catch {
      response.writeHead(404, headers).end();
    }
  });
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, asked };
}

async function serveSite(): Promise<string> {
  const { origin } = await serve((path) => readFileSync(join("dist/web", path.split("/tools/elf/")[1])));
  return `${origin}/tools/elf/`;
}

test("it works from a sub-path, and offline after one visit", async ({ page }) => {
  const site = await serveSite();
  await page.goto(site);
  await page.evaluate(() => navigator.serviceWorker.ready);
  stopServers();
  await page.goto("about:blank");
  await page.goto(`${site}#sample=zero&view=relocations`);
  await expect(page.getByRole("grid")).toContainText("R_PPC64_REL64");
});

test("a URL in the fragment is fetched only once the user agrees", async ({ page }) => {
  const files = await serve((path) => fixture(path), { "Access-Control-Allow-Origin": "*" });
  const closed = await serve((path) => fixture(path));
  const site = await serveSite();
  const follow = (url: string) => page.goto(`${site}#url=${encodeURIComponent(url)}&view=findings`);
  const agree = () => page.getByRole("button", { name: "Fetch and open" }).click();

  await follow(`${files.origin}/badrel/text-sym-far.pie`);
  await page.getByRole("button", { name: "No", exact: true }).click();
  await page.goBack();
  await expect(page.getByRole("heading", { name: "Fetch from 127.0.0.1" })).toBeVisible();
  expect(files.asked).toEqual([]);
  await agree();
  await expect(page.getByText("This file is faulty")).toBeVisible();
  expect(files.asked).toEqual(["/badrel/text-sym-far.pie"]);

  for (const [url, message] of [
    [`${files.origin}/absent`, "status 404"],
    [`${closed.origin}/badrel/text-sym-far.pie`, "Download the file"],
  ]) {
    await follow(url);
    await agree();
    await expect(page.getByRole("alert")).toContainText(message);
  }
  await follow("javascript:alert(1)");
  await expect(page.getByRole("alert")).toContainText("not an http");
});

test("it works in Firefox", async () => {
  const executablePath = process.env.FIREFOX ?? which("firefox-esr") ?? which("firefox");
  test.skip(!executablePath && !process.env.CI, "no firefox is on PATH, and FIREFOX names none");
  // Playwright needs a build of its own. Puppeteer drives any Firefox, over WebDriver BiDi.
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath,
    timeout: 0, // the test has its own
    defaultViewport: { width: 1280, height: 720 },
  });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(0);
    const errors: unknown[] = [];
    page.on("pageerror", (error) => errors.push(error));
    const choose = async (...paths: string[]) =>
      (await page.waitForSelector("header input[type=file]"))?.uploadFile(...paths.map((path) => resolve(path)));
    const click = (selector: string) => page.locator(selector).click();
    const see = (text: string) => page.waitForFunction((text) => document.body.textContent.includes(text), {}, text);

    await page.goto(await serveSite());
    await choose("testdata/cases/goto/x64-gcc-relr.so", "frontend/samples/vm.fdata");
    await see("No error was found");
    await click("#tab-relocations");
    await click('td[title="vm_run+0x20"] .link');
    await see("10 blocks");
    await click("#tab-rewrite");
    await click("[aria-label=Optimise] button.end");
    await see("Download x64-gcc-relr.so.optimized");

    await choose("testdata/cases/bpf/bpfel-dwarf5-symrel.o");
    await see("BPF");
    await click("#tab-types");
    const hole = await page.waitForSelector('[title="hole: 3 bytes at 1"]');
    expect(await hole?.evaluate((span) => (span as HTMLElement).style.width)).toBe("18.75%");
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
});
