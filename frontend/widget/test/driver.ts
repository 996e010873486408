import type { Locator, Page } from "@playwright/test";

export const HEALTHY = "testdata/cases/bpf/bpfel-dwarf5-symrel.o";
export const FAULTY = "testdata/cases/bpf/bpfel-dwarf5-symrel-norel.o";
export const FINDING = /dwarf\/.*What to do/s;

export function analyseButton(page: Page, name: string) {
  return page.getByRole("button", { name: `Analyse ${name}` });
}

export function viewerOf(page: Page, name: string) {
  return page.getByTitle(`Analysis of ${name}`).contentFrame();
}

/** The frame runs in another process. While it grows, moves or takes the focus, the browser may send real input to the wrong one. */
export async function activate(control: Locator) {
  await control.waitFor();
  await control.evaluate((element: HTMLElement) => {
    element.focus();
    element.click();
  });
}
