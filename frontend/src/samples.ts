import pointsOutside from "../../testdata/cases/badrel/text-sym-far.pie?url";
import lostNames from "../../testdata/cases/bpf/bpfel-dwarf5-symrel-norel.o?url";
import computedGoto from "../../testdata/cases/goto/x64-gcc-relr.so?url";
import allAtZero from "../../testdata/cases/pcrel/ppc64-rel64.o?url";
import type { Destination } from "./destination";

export interface Sample {
  title: string;
  about: string;
  name: string;
  url: string;
  destination: Destination;
}

export const samples: Sample[] = [
  {
    title: "Computed goto",
    about: "An x86-64 interpreter whose packed relocations point inside a function.",
    name: "libvm.so",
    url: computedGoto,
    destination: { view: "code", function: "vm_run" },
  },
  {
    title: "Every name is the compiler's",
    about: "A BPF object whose debug information has lost its relocations.",
    name: "sample.bpf.o",
    url: lostNames,
    destination: { view: "findings" },
  },
  {
    title: "A symbol past its table",
    about: "An AArch64 program with a relocation that would crash a rewriter.",
    name: "bad-symbol.pie",
    url: pointsOutside,
    destination: { view: "findings" },
  },
  {
    title: "Three functions at address 0",
    about: "A PowerPC object, as a JIT makes, with PC-relative unwind data.",
    name: "three.o",
    url: allAtZero,
    destination: { view: "relocations" },
  },
];
