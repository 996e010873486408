import { drop, dropFixture, expect, save, show, test } from "./driver";
import { composeObject } from "./object";

test("lost debug relocations are one error, and kept ones are none", async ({ page }) => {
  await page.getByRole("button", { name: "Every name" }).click();
  await expect(page.getByText(/This file is faulty\.\s+1 error\b/)).toBeVisible();
  await expect(page.getByRole("group").first()).toContainText(/dwarf\/.*What to do/s);
  await dropFixture(page, "bpf/bpfel-dwarf5-symrel.o");
  await expect(page.getByText("No error was found")).toBeVisible();
});

test("a check can be cancelled and run again", async ({ page }) => {
  const files = save({ "large.o": composeObject({ relocations: 500_000 }) });
  // A person could be too slow for this check; an observer cannot.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const cancel = document.querySelector<HTMLElement>("main .progress button");
      if (cancel) observer.disconnect();
      cancel?.click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await drop(page, files);
  await expect(page.getByRole("alert")).toContainText("Cancelled");
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(await show(page, "Findings")).toContainText("500000 relocations");
});
