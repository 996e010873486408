// What the page does with a file of each role. The core gives a file its role, by its contents: see core/view/roles.go.

interface Role {
  /** Dropped while another file is on show, it joins that one instead of replacing it. */
  joins?: boolean;
  /** The core may look in it for the debug information of the file on show. */
  isCompanion?: boolean;
  /** It is a core dump or a backtrace, which every other file may serve. */
  isReport?: boolean;
  /** What it is used for beside another file, or why it is not. The core says that of a companion. */
  use?: string;
}

const NOT_RELATED = "not used: it is neither the open file's original nor its debug file";

/** Of files that come together, the one whose role is listed first is shown. */
export const ROLES: Record<string, Role> = {
  core: { isReport: true, use: "a core dump: open it to see its stacks" },
  report: { isReport: true, use: "a crash report: open it to see its stacks" },
  rewritten: { use: NOT_RELATED },
  program: { use: NOT_RELATED },
  kernel: { use: "a kernel: used as the base of a module's BTF, or to test whether a BPF object loads" },
  archive: { use: "an archive of several files, which can be the root under Libraries; open it to choose one" },
  companion: { joins: true, isCompanion: true },
  unknown: {},
  profile: { joins: true, use: "a profile, for optimising and for the heat overlay" },
};
