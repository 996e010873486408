// The verdict is about all that the user has brought, and nothing on show outlives its inputs.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { buildLibrary, download, drop, dropFixture, expect, fixture, save, show, test, visit } from "./driver";
import { composeArchive } from "./object";

const LIBRARY = "goto/x64-gcc-relr.so";

test("a broken rewrite that comes with its original is called wrong at once", async ({ page }) => {
  for (const [rewritten, original] of Object.entries({
    "bad-rela-trap.so": "goto/x64-gcc-rela.so",
    "bad-offsets.so": "goto/x64-gcc-offsets.so",
    "bad-relr22.so": "goto/a64-gcc-relr.so",
  })) {
    await drop(page, [
      `${process.cwd()}/testdata/cases/${original}`,
      `${process.cwd()}/testdata/cases/pairs/${rewritten}`,
    ]);
    await expect(page).toHaveTitle(`${rewritten} · Elfwright`);
    await expect(page.getByText("The rewrite is wrong")).toBeVisible();
  }
  await expect(page.locator(".original")).toContainText("a64-gcc-relr.so is assumed to be the original");
  await page.getByRole("button", { name: "Swap them" }).click();
  await expect(page.locator(".original")).toContainText("bad-relr22.so is assumed to be the original");
});

test("half-written output is the rewrite, and an unrelated program is no original", async ({ page }) => {
  const whole = fixture(LIBRARY);
  const half = Buffer.from(whole).fill(0, Number(whole.readBigUInt64LE(0x28))); // BOLT writes the section headers last
  await drop(page, save({ "a.so": whole, "b.so": half }));
  await expect(page.locator(".original")).toContainText("a.so is assumed to be the original");

  await drop(page, save({ "c.so": fixture("pairs/good-relr.so"), "d.so": fixture("goto/x64-gcc-offsets.so") }));
  await expect(page.getByRole("listitem").filter({ hasText: "d.so" })).toContainText("not used");
  await expect(page.locator(".original")).toBeHidden();
});

test("the members of an archive are compared", async ({ page }) => {
  const members = { "old.so": fixture("goto/x64-gcc-offsets.so"), "new.so": fixture("pairs/bad-offsets.so") };
  await drop(page, save({ "pair.a": composeArchive(members) }));
  await expect(page.getByText("This file is faulty")).toBeVisible();
  await page.getByRole("row", { name: "new.so" }).click();
  await expect(page.getByText("The rewrite is wrong")).toBeVisible();
  const view = await show(page, "Compare");
  await view.getByRole("button", { name: "Choose another" }).click();
  await view.getByRole("button", { name: "old.so" }).click();
  await view.getByRole("row", { name: "vm_run" }).click();
  await expect(view.getByRole("application")).toHaveCount(2);
});

test("a debug file joins its program, and each file's use is told", async ({ page }) => {
  const program = buildLibrary({
    "a.c": "static int hidden(int x) { return x; } int shown(void) { return hidden(1); }",
  });
  const [debug = "", other = ""] = save({ "a.debug": "", "other.debug": "" });
  execFileSync("objcopy", ["--only-keep-debug", program, debug]);
  execFileSync("objcopy", ["--only-keep-debug", `testdata/cases/${LIBRARY}`, other]);
  execFileSync("strip", [program]);
  await drop(page, [program, ...save({ "notes.txt": "Dear diary" })]);
  await expect(page.getByRole("listitem").filter({ hasText: "notes.txt" })).toContainText(/not used: .*text/);

  const view = await show(page, "Code");
  await drop(page, [...save({ "a.debug.gz": gzipSync(readFileSync(debug)) }), other]);
  await expect(page.locator("ew-uses.note li")).toHaveText([
    /a\.debug\.gz used for/,
    /other\.debug not used: .*build id/,
  ]);
  await expect(view.getByRole("row", { name: "hidden" })).toBeVisible();
  await show(page, "Overview");
  await page.getByRole("combobox", { name: "Go to" }).fill("hidd");
  await page.getByRole("option", { name: "hidden" }).click();
  await expect(view.getByRole("heading", { name: "hidden" })).toBeVisible();

  await (await show(page, "Rewrite")).getByRole("button", { name: "Instrument" }).click();
  const [output, itsDebugFile] = [await download(page, "Download"), await download(page, "Save its debug file")];
  expect(itsDebugFile).toBe(`${output}.debug`);
  expect(execFileSync("gdb", ["-batch", "-nx", "-ex", "info line hidden", output]).toString()).toContain("Line 1 of");
});

test("a gzipped profile that comes first waits for its program", async ({ page }) => {
  await drop(page, save({ "vm.fdata.gz": gzipSync(fixture("src/vm.fdata")) }));
  await expect(page.getByRole("alert")).toContainText("vm.fdata.gz is a profile");
  await dropFixture(page, LIBRARY);
  const card = (await show(page, "Rewrite")).getByRole("region", { name: "Optimise" });
  await card.getByRole("button", { name: "Optimise" }).click();
  await expect(card.getByRole("button", { name: "Download" })).toBeVisible();
});

test("a result is withdrawn when its inputs change", async ({ page }) => {
  await page.setViewportSize({ width: 1000, height: 600 });
  await page.getByRole("button", { name: "Computed goto" }).click();
  const view = await show(page, "Rewrite");
  const card = view.getByRole("region", { name: "Optimise" });
  const result = card.getByRole("button", { name: "Download" });
  for (const change of [
    () => card.getByLabel("Skip functions").fill("no_such_function"),
    () => card.getByRole("button", { name: "Remove" }).click(),
  ]) {
    await card.getByRole("button", { name: "Optimise" }).click();
    await expect(result).toBeInViewport();
    await change();
    await expect(result).toBeHidden();
  }

  await card.locator("input[type=file]").setInputFiles("frontend/samples/vm.fdata");
  await card.getByRole("button", { name: "Optimise" }).click();
  await expect(card).toContainText('No function was skipped for "no_such_function"');

  await visit(page, { view: "code", function: "vm_run" });
  await page.getByRole("application").waitFor();
  await visit(page, { view: "code", function: "no_such_function" });
  await expect(page.getByRole("alert")).toContainText("no_such_function");
  await expect(page.getByRole("button", { name: "Save SVG" })).toBeDisabled();
  await expect(page.getByRole("heading", { name: "vm_run" })).toBeHidden();
});

test("a file that has changed on disk is named", async ({ page }) => {
  const [profile = ""] = save({ "late.fdata": "1 vm_run 0 1 scramble 0 0 1\n" });
  await dropFixture(page, LIBRARY);
  await page.getByRole("tablist").waitFor();
  await drop(page, [profile]);
  await page.getByRole("button", { name: "Remove" }).waitFor();
  writeFileSync(profile, "another length\n");
  await page.getByRole("button", { name: "Optimise" }).click();
  await expect(page.getByRole("alert")).toContainText("late.fdata: the file changed");
});
