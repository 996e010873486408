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

/** A frame runs in another process. While it grows or moves, the browser may aim a pointer at where it last was. */
export function activate(control: Locator) {
  return control.press("Enter");
}
