import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { loadBridge, loadScript } from "../jsbridge/test/harness.js";
import { launchOptions, root } from "../scripts/run.js";

/** A new window, or the last of the warm-up, keeps the browser busy for a moment, which a visitor spends finding the file. */
const SETTLE_MILLISECONDS = 1000;
const EXERCISE = ["exercise.gz", "exercise.fdata"].map((name) => join(root, "frontend/samples", name));

/** Times jobs in the system's Chromium. Each run has a fresh tab, which warms its module as the start page does. */
export class Chromium {
  #browser;
  #server;
  #address;

  async time(job, path, folder) {
    this.#browser ??= await chromium.launch(launchOptions());
    const page = await this.#browser.newPage();
    try {
      const milliseconds = await (job.tab ? this.#timeTab(page, job, path) : timeRequest(page, job, path, folder));
      return { seconds: milliseconds / 1000, megabytes: await this.#peakOfTab() };
    } finally {
      await page.close();
    }
  }

  async close() {
    this.#server?.kill();
    await this.#browser?.close();
  }

  async #timeTab(page, { tab, cold }, path) {
    if (!this.#server) {
      this.#server = spawn(join(root, "dist/elfwright"), ["serve", "--listen", "0"]);
      [this.#address] = /http\S+/.exec(await once(this.#server.stderr, "data"));
    }
    // Of the start page's workers, only that of the warm-up ever ends.
    const warmed = new Promise((resolve) => page.on("worker", (worker) => worker.on("close", resolve)));
    await page.goto(this.#address);
    await (cold ? page.waitForEvent("worker") : warmed);
    await page.waitForTimeout(SETTLE_MILLISECONDS);
    // Findings come as they are found, and can be saved once all have.
    const content = tab === "Findings" ? ".actions button:enabled" : ":is([role=gridcell], dd, ol > li)";
    await page.evaluate(
      ([tab, content]) => {
        const frame = () => new Promise(requestAnimationFrame);
        const follow = async () => {
          const start = performance.now();
          const find = () => [...document.querySelectorAll("[role=tab]")].find((t) => t.textContent.includes(tab));
          while (!find()) await frame();
          find().click();
          while (!document.querySelector(`[role=tabpanel]:not([hidden]) ${content}`)) await frame();
          return performance.now() - start;
        };
        globalThis.timed = new Promise((resolve) => addEventListener("change", () => resolve(follow()), true));
      },
      [tab, content],
    );
    await page.setInputFiles("input[type=file]", path);
    await page.getByRole("tabpanel", { name: tab }).locator(content).first().waitFor({ timeout: 0 });
    return page.evaluate(() => globalThis.timed);
  }

  /** The peak resident size of the largest renderer, which holds the page and its workers. */
  async #peakOfTab() {
    const session = await this.#browser.newBrowserCDPSession();
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    const peak = ({ id }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1] ?? 0;
    return (Math.max(...processInfo.filter(({ type }) => type === "renderer").map(peak)) * 1024) / 1e6;
  }
}

async function timeRequest(page, { request, after, profile, format, cold }, path, folder) {
  await loadBridge(page, [...EXERCISE, ...(profile ? [path, join(folder, profile)] : [path])]);
  await loadScript(page, "start", "frontend/src/warm-up.ts");
  await page.evaluate(async (cold) => {
    const exercise = files.splice(0, 2);
    if (!cold) await globalThis.start.warmUp(wasm, exercise);
  }, cold);
  await page.waitForTimeout(SETTLE_MILLISECONDS);
  return page.evaluate(
    async ({ request: [method, params], after, format }) => {
      let start = performance.now();
      const client = new bridge.Client(wasm);
      const opened = method === "profile" ? {} : await client.open(files[0]);
      if (after) {
        await client.call(after[0], opened, after[1]);
        start = performance.now();
      }
      const profiles = await Promise.all(files.slice(opened.file ? 1 : 0).map((file) => client.add(file)));
      const callerOf = (client, opened) => ({
        call: (method, params) => client.call(method, opened, params),
        close: () => client.close(),
      });
      const startHelper = async (budget) => {
        const helper = new bridge.Client(wasm);
        await helper.start(budget);
        return callerOf(helper, await helper.open(files[0]));
      };
      const sharing = { planner: callerOf(client, opened), start: startHelper, workers: navigator.hardwareConcurrency };
      if (profiles.length > 0) await client.produce(method, opened, { ...params, profiles });
      else if (format) await client.render(method, opened, params, format);
      else if (method === "check") await bridge.checkOnWorkers(params, sharing);
      else await client.call(method, opened, params);
      return performance.now() - start;
    },
    { request, after, format },
  );
}
