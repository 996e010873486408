// The views, in the order of their tabs. Each is the element `ew-` and its key.
import "./views/btf";
import "./views/bytes";
import "./views/code";
import "./views/compare";
import "./views/crash";
import "./views/dwarf";
import "./views/findings";
import "./views/libraries";
import "./views/kernels";
import "./views/members";
import "./views/overview";
import "./views/relocations";
import "./views/rewrite";
import "./views/sections";
import "./views/symbols";
import "./views/types";
import type { View } from "./place";
import type { Subject } from "./subject";

interface Tab {
  title: string;
  isFor(subject: Subject): boolean;
}

const isOneFile = (subject: Subject) => subject.hasELF && !subject.opened.needsMember && !subject.btf?.isRaw;

export const TABS: Record<View, Tab> = {
  crash: { title: "Crash", isFor: (subject) => subject.isReport },
  members: { title: "Members", isFor: (subject) => subject.opened.needsMember },
  overview: { title: "Overview", isFor: isOneFile },
  findings: { title: "Findings", isFor: (subject) => subject.hasELF },
  relocations: { title: "Relocations", isFor: isOneFile },
  code: { title: "Code", isFor: isOneFile },
  dwarf: { title: "DWARF", isFor: isOneFile },
  types: { title: "Types", isFor: (subject) => isOneFile(subject) || Boolean(subject.btf) },
  btf: { title: "BTF", isFor: ({ btf }) => Boolean(btf?.hasBTF || btf?.hasDWARF) },
  kernels: { title: "Kernels", isFor: ({ btf }) => Boolean(btf?.isBPF) },
  sections: { title: "Sections", isFor: isOneFile },
  symbols: { title: "Symbols", isFor: isOneFile },
  libraries: { title: "Libraries", isFor: (subject) => subject.hasELF && !subject.btf?.isRaw },
  bytes: { title: "Bytes", isFor: isOneFile },
  compare: { title: "Compare", isFor: isOneFile },
  rewrite: { title: "Rewrite", isFor: isOneFile },
};

/** A file opens on the first of these. */
export function viewsOf(subject: Subject): View[] {
  const views = (Object.keys(TABS) as View[]).filter((view) => TABS[view].isFor(subject));
  const { btf, kernels } = subject;
  const leading = btf?.isRaw ? "btf" : btf?.isBPF && kernels.length > 0 ? "kernels" : undefined;
  return leading ? [leading, ...views.filter((view) => view !== leading)] : views;
}
