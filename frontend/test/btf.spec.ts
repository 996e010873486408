import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { download, drop, expect, save, show, test } from "./driver";

/** Builds sources of testdata/btf, and returns the output's path. */
function build(name: string, compiler: string, flags: string, ...sources: string[]): string {
  const path = test.info().outputPath(name);
  execFileSync(compiler, [...flags.split(" "), "-g", "-O2", ...sources.map((s) => `testdata/btf/${s}`), "-o", path]);
  return path;
}

function rawBTF(name: string, elf: string, ...options: string[]): string {
  const path = test.info().outputPath(name);
  execFileSync("pahole", [...options, "--btf_encode_detached", path, elf]);
  return path;
}

const kernel = (name: string, define = "-DNEW") =>
  build(
    name,
    "gcc",
    `${define} -nostdlib -static -Wl,--no-warn-rwx-segments,-e,wake_up,-T,testdata/btf/kernel.lds`,
    "kernel.c",
    "driver.c",
  );

test("a BPF object is tried on the kernels that come with it, and on those that come later", async ({ page }) => {
  const flags = '--target=bpf -c -DTARGET="fentry/wake_up" -DEXTRA=return(task->start_time)';
  const object = build("probe.bpf.o", "clang-22", flags, "probe.bpf.c");
  await drop(page, [rawBTF("new.btf", kernel("new")), object]);
  const table = page.getByRole("tabpanel", { name: "Kernels" });
  await expect(table.getByRole("columnheader", { name: "new.btf" })).toContainText("fits");

  await drop(page, [rawBTF("old.btf", kernel("old", "-DOLD"))]);
  await expect(table.getByRole("columnheader", { name: "old.btf" })).toContainText("1 failure");
  await expect(table.getByRole("row", { name: "byte_off struct task.__state" })).toContainText("guarded");
  const failing = table.getByRole("row", { name: "struct task.start_time" });
  await expect(failing).toContainText("has no member start_time");
  await page.screenshot({ path: test.info().outputPath("kernels.png") });
  await failing.getByRole("button").click();
  await expect(page.getByRole("tabpanel", { name: "Code" })).toContainText("CO-RE <byte_off> struct task.start_time");
  await page.screenshot({ path: test.info().outputPath("code.png") });
  await expect(await show(page, "Findings")).toContainText(/btf\/core-relocation\s*\(old\.btf\)/);
  await expect((await show(page, "BTF")).getByRole("row", { name: "seen hash" })).toContainText("struct wire");
  await page.screenshot({ path: test.info().outputPath("object.png") });
});

test("a module's raw BTF asks for its kernel, and then shows types, layouts and a header", async ({ page }) => {
  const base = rawBTF("vmlinux", kernel("linux"));
  await drop(page, [rawBTF("widget", build("module.o", "gcc", "-c", "module.c"), "--btf_base", base)]);
  const view = page.getByRole("tabpanel", { name: "BTF" });
  await expect(view).toContainText("refers to its kernel's types");
  await expect(view.getByRole("searchbox")).toBeHidden();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(page.getByRole("tab", { name: /Relocations|Libraries/ })).toHaveCount(0);
  await drop(page, [base]);
  await view.getByRole("row", { name: /STRUCT widget$/ }).click();
  await view.getByRole("button", { name: "struct list_head node" }).click();
  await expect(view.getByRole("heading")).toHaveText("struct list_head");
  await page.screenshot({ path: test.info().outputPath("module.png") });
  expect(readFileSync(await download(page, "Download vmlinux.h"), "utf8")).toContain("struct widget {");
  await view.getByRole("button", { name: "Layout" }).click();
  await expect(page.getByRole("tabpanel", { name: "Types" })).toContainText("16 bytes");
});

test("BTF is made from DWARF", async ({ page }) => {
  await drop(page, save({ vmlinux: readFileSync(kernel("linux")) }));
  await expect(await show(page, "BTF")).toContainText("made from its DWARF");
  const made = await download(page, "Download BTF made from the DWARF");
  expect(execFileSync("bpftool", ["btf", "dump", "file", made]).toString()).toContain("FUNC 'wake_up'");
});
