import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { drop, dropFixture, expect, fixture, save, show, test } from "./driver";
import { composeArchive, composeObject } from "./object";

const LIBRARY = "goto/x64-gcc-relr.so";

test("a chosen file gets an overview and a verdict", async ({ page }) => {
  await expect(page.getByText("Nothing is uploaded")).toBeVisible();
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose a file" }).click();
  await (await chooser).setFiles(`testdata/cases/${LIBRARY}`);
  const summary = page.getByRole("region", { name: "Summary" });
  await expect(summary).toContainText("No error was found");
  await expect(summary).toContainText("libvm.so");
  await expect(page.getByRole("img", { name: /^R segment.*\.relr\.dyn/ })).toBeVisible();
  await expect(summary).toContainText("It can be instrumented and optimised");
  await expect(page).toHaveTitle("x64-gcc-relr.so · Elfwright");
});

test("what is not ELF is refused with the reason, and the next file opens", async ({ page }) => {
  for (const [name, data, message] of [
    ["empty", "", /empty/],
    ["notes.txt", "Dear diary,\r\ntoday the linker crashed.\r\n", /text/],
    ["module.bc", Buffer.from("4243c0de35140000", "hex"), /bitcode/],
    ["macho", Buffer.from("cffaedfe0c00000100000000", "hex"), /Mach-O/],
    ["stub", fixture(LIBRARY).subarray(0, 30), /30 bytes/],
  ] as const) {
    await drop(page, save({ [name]: data }));
    await expect(page.getByRole("alert")).toContainText(message);
  }
  await dropFixture(page, LIBRARY);
  await expect(page.getByText("No error was found")).toBeVisible();
});

test("running out of memory suggests the command, and a pasted file opens next", async ({ page }) => {
  const [huge = ""] = save({ "huge.o": composeObject({ tableSize: 3 * 2 ** 30 }) });
  truncateSync(huge, 3.5e9); // sparse
  await drop(page, [huge]);
  await expect(page.getByRole("alert").first()).toContainText("The elfwright command");
  await page.evaluate(
    (bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.so"));
      document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    },
    [...fixture(LIBRARY)],
  );
  await expect(page.getByText("No error was found")).toBeVisible();
});

test("a truncated file is a finding, and the rest still shows", async ({ page }) => {
  await drop(page, save({ "cut.so": fixture(LIBRARY).subarray(0, -600) }));
  await expect(page.getByText("This file is faulty")).toBeVisible();
  await expect(await show(page, "Relocations")).toContainText("R_X86_64_RELATIVE");
});

test("files dropped together are a file and its companions", async ({ page }) => {
  const files = save({ "vm.debug": "", "vm.so": fixture(LIBRARY) });
  execFileSync("objcopy", ["--only-keep-debug", ...files.toReversed()]);
  await drop(page, files);
  await expect(page).toHaveTitle(/^vm\.so/);
  await expect(page.getByRole("region", { name: "Summary" })).toContainText("vm.debug");
  await page.getByRole("combobox", { name: "File to show" }).selectOption("vm.debug");
  await expect(page).toHaveTitle(/^vm\.debug/);
  await page.goBack();
  await expect(page).toHaveTitle(/^vm\.so/);
});

test("an archive of several files gets a picker, and findings for them all", async ({ page }) => {
  const archive = composeArchive({ "good.o": composeObject({}), "bad.o": composeObject({ symbol: 99 }) });
  await drop(page, save({ "lib.a.gz": gzipSync(archive) }));
  await expect(page.getByText("2 members", { exact: true })).toBeVisible();
  await page.getByRole("row", { name: "good.o" }).click();
  await expect(page.getByText("No error was found")).toBeVisible();
  await page.getByRole("button", { name: "All members" }).click();
  await expect(page.getByRole("tab", { name: "Members" })).toBeVisible();
  await (await show(page, "Findings")).getByRole("button", { name: "bad.o" }).first().click();
  await expect(page).toHaveTitle(/bad\.o/);
  await expect(page.getByRole("row", { selected: true })).toContainText("bad symbol index 99");
});
