import pointsOutside from "../../testdata/cases/badrel/text-sym-far.pie?url";
import lostNames from "../../testdata/cases/bpf/bpfel-dwarf5-symrel-norel.o?url";
import computedGoto from "../../testdata/cases/goto/x64-gcc-relr.so?url";
import wronglySigned from "../../testdata/cases/pairs/bad-rastate.pie?url";
import rightlySigned from "../../testdata/cases/pauth/gcc-standard.pie?url";
import allAtZero from "../../testdata/cases/pcrel/ppc64-rel64.o?url";
import gotoProfile from "../../testdata/page/vm.fdata?url";
import type { Destination } from "./destination";

export interface Sample {
  id: string;
  title: string;
  about: string;
  /** URLs, by the names to give their files. */
  files: Record<string, string>;
  /** Where the diagnosis is, if it is no finding. */
  destination?: Destination;
}

export const samples: Sample[] = [
  {
    id: "goto",
    title: "Computed goto",
    about: "An x86-64 interpreter whose packed relocations point inside a function, with a profile.",
    files: { "libvm.so": computedGoto, "vm.fdata": gotoProfile },
  },
  {
    id: "zero",
    title: "Three functions at address 0",
    about: "A PowerPC object, as a JIT makes, with PC-relative unwind data.",
    files: { "three.o": allAtZero },
    destination: { view: "relocations", table: ".rela.eh_frame", row: "1" },
  },
  {
    id: "signing",
    title: "Signed, but unwound as plain",
    about: "An AArch64 program whose blocks BOLT has moved, with its original.",
    files: { "unwind.bolt": wronglySigned, unwind: rightlySigned },
  },
  {
    id: "symbol",
    title: "A symbol past its table",
    about: "An AArch64 program with a relocation that would crash a rewriter.",
    files: { "bad-symbol.pie": pointsOutside },
  },
  {
    id: "names",
    title: "Every name is the compiler's",
    about: "A BPF object whose debug information has lost its relocations.",
    files: { "sample.bpf.o": lostNames },
  },
];
