import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";

export { expect };

/** Every test also holds that the page logs no error, breaks no policy, and only fetches its own files. */
export const test = base.extend({
  serviceWorkers: "block",
  page: async ({ page }, use) => {
    const complaints: string[] = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("request", (request) => {
      const ours = /^(blob:)?http:\/\/127\.0\.0\.1:\d+\/[^?]*$/.test(request.url());
      if (!ours || request.method() !== "GET") complaints.push(`${request.method()} ${request.url()}`);
    });
    await page.goto("./");
    await use(page);
    expect(complaints).toEqual([]);
  },
});

export function fixture(name: string): Buffer {
  return readFileSync(`testdata/cases/${name}`);
}

/** Saves files under their names, and returns their paths. */
export function save(files: Record<string, Buffer | string>): string[] {
  return Object.entries(files).map(([name, data]) => {
    const path = test.info().outputPath(name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, data);
    return path;
  });
}

/** Compiles C into an object with DWARF, and returns its path. */
export function compile(source: string): string {
  const path = test.info().outputPath("compiled.o");
  execFileSync("gcc", ["-xc", "-", "-g", "-c", "-o", path], { input: source });
  return path;
}

/** Links C or C++ sources, which are given by name, into a library with DWARF, and returns its path. */
export function buildLibrary(sources: Record<string, string>, ...flags: string[]): string {
  const path = test.info().outputPath("built.so");
  execFileSync("gcc", ["-g", "-fPIC", "-shared", "-Wl,--build-id", ...save(sources), ...flags, "-o", path]);
  return path;
}

/** Drops files from disk through the browser's own input handling. */
export async function drop(page: Page, files: string[]) {
  const browser = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  // The browser sends the drop to the element of the last dragOver. If the page has just replaced that, the drag stays unfinished.
  await expect(async () => {
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await browser.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    }
    await expect(page.locator(".veil")).toBeHidden({ timeout: 10_000 });
  }).toPass();
}

export async function dropFixture(page: Page, name: string) {
  await drop(page, save({ [name.replace(/.*\//, "")]: fixture(name) }));
}

/** Goes to a place in the open file, as a link in the address bar does. */
export async function visit(page: Page, place: Record<string, string>) {
  await page.getByRole("tablist").waitFor();
  await page.evaluate((place) => {
    const origin = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) =>
      /^(file|id|sample|member)$/.test(key),
    );
    location.hash = `${new URLSearchParams([...origin, ...Object.entries(place)])}`;
  }, place);
  return page.getByRole("tabpanel");
}

/** Presses a button, and returns the path of what it downloads. */
export async function download(page: Page, button: string | RegExp): Promise<string> {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: button }).click()]);
  const path = test.info().outputPath(file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

export async function show(page: Page, tab: string) {
  await page.getByRole("tab", { name: tab }).click();
  return page.getByRole("tabpanel", { name: tab });
}
