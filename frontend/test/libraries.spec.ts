import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { drop, expect, show, test } from "./driver";

/** Builds a program whose DT_RUNPATH does not serve its library's need, and returns its folder. */
function buildApplication(more = ""): string {
  const folder = test.info().outputPath("tool");
  mkdirSync(`${folder}/lib`, { recursive: true });
  const script = `
    echo 'int inner(void) { return 0; }' | gcc -xc - -shared -fPIC -o lib/libinner.so
    echo 'int inner(void); int outer(void) { return inner(); }' | gcc -xc - -shared -fPIC -Llib -linner -o lib/libouter.so
    echo 'int outer(void); int main(void) { return outer(); }' | gcc -xc - -Llib -louter -Wl,-rpath,'$ORIGIN/lib',-rpath-link,lib,-z,execstack -o app
    ${more}`;
  execFileSync("bash", ["-ec", script], { cwd: folder });
  return folder;
}

test("a dropped folder is a root, and its tree says where a library was looked for", async ({ page }) => {
  await drop(page, [buildApplication()]);
  await expect(page.getByRole("tabpanel").getByRole("status")).toHaveText(["3 members", /is faulty/]);
  await expect(await show(page, "Findings")).toContainText("load/runpath-not-inherited");
  const panel = await show(page, "Libraries");
  await expect(panel.getByRole("status")).toContainText("It will not load");
  const tree = panel.getByRole("list", { name: "Tree of libraries" });
  await expect(tree.locator("summary", { hasText: "libinner.so" }).first()).toContainText("missing");
  await expect(tree.locator("summary", { hasText: "libc.so.6" }).first()).toContainText("unchecked");

  await panel.getByRole("searchbox", { name: "Library path" }).fill("/lib");
  await expect(panel.getByRole("status")).toContainText("No problem was found in the files that you opened");
  await panel.getByRole("searchbox", { name: "Symbol" }).fill("inner");
  await expect(panel.getByRole("table", { name: "Files that refer to" })).toContainText("bound to /lib/libinner.so");

  await tree.getByRole("button", { name: "/app" }).click();
  const summary = page.getByRole("region", { name: "Summary" });
  await expect(summary).toContainText(/Oldest glibc\s*2\.34.*__libc_start_main/s);
  await expect(summary.getByRole("row", { name: "Non-executable stack" })).toContainText("risk");
});

test("files that come together find one another, and an archive can be their system", async ({ page }) => {
  const system = "/lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6";
  const folder = buildApplication(`install -Dt root/lib64 ${system} lib/libouter.so; tar cf system.tar -C root .`);
  await drop(page, [`${folder}/app`, `${folder}/lib/libouter.so`, `${folder}/lib/libinner.so`]);
  const panel = await show(page, "Libraries");
  await expect(panel.getByRole("status")).toContainText("Libraries found: 2");

  await panel.locator("input[type=file]").setInputFiles(`${folder}/system.tar`);
  await expect(panel.getByRole("status")).toContainText("It will not load");
  await expect(panel.getByRole("table", { name: "Paths that were tried" })).toContainText("/usr/lib64/libinner.so");
});
