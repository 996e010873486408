import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { download, drop, dropFixture, expect, fixture, save, show, test } from "./driver";

function runWith(library: string, ...args: string[]): string {
  return execFileSync("testdata/cases/goto/driver-x64", args, { env: { LD_PRELOAD: library }, encoding: "utf8" });
}

test("a library is instrumented, run, optimised by its counts, and run again", async ({ page }) => {
  test.skip(process.platform !== "linux" || process.arch !== "x64", "it runs an x86-64 program");
  const counts = test.info().outputPath("vm.counts");
  await dropFixture(page, "goto/x64-gcc-relr.so");
  const view = await show(page, "Rewrite");
  const instrument = async (path: string) => {
    await view.getByLabel("Each run adds").fill(path);
    await view.getByRole("button", { name: "Instrument" }).first().click();
  };
  await instrument("relative.counts");
  await expect(view.getByRole("alert")).toContainText("absolute");
  await instrument(counts);
  expect(runWith(await download(page, /^Download.*instrumented/))).toBe("checksum 763e9b2c\n");

  await show(page, "Overview");
  await drop(page, [counts]);
  await view.getByRole("button", { name: "Optimise" }).click();
  const optimized = await download(page, /^Download.*optimized/);
  expect(runWith(optimized)).toBe("checksum 763e9b2c\n");
  expect(runWith(optimized, "untrained")).toBe("checksum 58264215\n");
  await expect(view.getByRole("img", { name: /^The new hot code: [1-9]/ })).toBeVisible();

  const native = test.info().outputPath("native.so");
  execFileSync(
    "dist/elfwright",
    ["optimize", "testdata/cases/goto/x64-gcc-relr.so", "-o", native, "--profile", counts],
    { stdio: "ignore" },
  );
  expect(readFileSync(optimized).equals(readFileSync(native))).toBe(true);

  await view.getByRole("button", { name: "Compare with the original" }).click();
  await expect(page.getByRole("row", { name: "vm_run verified" })).toBeVisible();
});

test("an object is resolved", async ({ page }) => {
  await dropFixture(page, "bpf/bpfel-dwarf5-symrel.o");
  await (await show(page, "Rewrite")).getByRole("button", { name: "Resolve" }).click();
  await drop(page, [await download(page, /^Download/)]);
  await expect(page).toHaveTitle(/resolved/);
  await expect(await show(page, "Relocations")).not.toContainText(".rel.debug_info");
  await expect((await show(page, "Types")).getByRole("heading", { name: "struct sample" })).toBeVisible();
});

test("a wrong rewrite that is dropped with its original is compared with it", async ({ page }) => {
  await drop(page, save({ "a.so": fixture("goto/x64-gcc-offsets.so"), "b.so": fixture("pairs/bad-offsets.so") }));
  await expect(await show(page, "Rewrite")).toContainText("BOLT has already rewritten it");
  const view = await show(page, "Compare");
  await expect(view.getByText("The rewrite is wrong")).toBeVisible();
  await view.getByRole("row", { name: "vm_run" }).click();
  const [before, after] = ["Original", "Rewritten"].map((name) => view.getByRole("region", { name }));
  await before.getByRole("application").press("Home");
  await expect(after.locator("strong")).toContainText("entry");

  await view.getByRole("button", { name: "Choose another" }).click();
  await view.locator("input[type=file]").setInputFiles("testdata/cases/src/vm.c");
  await expect(view.getByRole("alert")).toContainText("vm.c");
});
