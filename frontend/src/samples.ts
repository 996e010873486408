import pointsOutside from "../samples/bad-symbol.pie?url";
import computedGoto from "../samples/libvm.so?url";
import lostNames from "../samples/sample.bpf.o?url";
import crashed from "../samples/shop.tar.gz?url";
import allAtZero from "../samples/three.o?url";
import wronglySigned from "../samples/unwind.bolt?url";
import rightlySigned from "../samples/unwind.pie?url";
import gotoProfile from "../samples/vm.fdata?url";
import type { Destination } from "./place";

export interface Sample {
  id: string;
  title: string;
  about: string;
  /** What is wrong with it, and what to look at. Backticks mark code. */
  fault: string;
  advice: string;
  /** URLs, by the names to give their files. */
  files: Record<string, string>;
  /** Where the diagnosis is. */
  destination: Destination;
}

export const samples: Sample[] = [
  {
    id: "goto",
    title: "Computed goto",
    about: "An x86-64 interpreter whose packed relocations point inside a function, with a profile.",
    fault:
      "The library is valid, but seven packed (RELR) relocations point at labels inside `vm_run`. " +
      "A rewriter that moves the function and misses them leaves its jump table pointing at the old code.",
    advice:
      "Click one of the finding's locations to see its RELR entry. Then open `vm_run` under Code, or optimise the library under Rewrite.",
    files: { "libvm.so": computedGoto, "vm.fdata": gotoProfile },
    destination: { view: "findings" },
  },
  {
    id: "zero",
    title: "Three functions at address 0",
    about: "A PowerPC object like those that a JIT writes, with PC-relative unwind data.",
    fault:
      "The object is valid, but some tools misread it. Each function has its own section, and every section starts at address 0, " +
      "so only an `R_PPC64_REL64` relocation says which function an FDE describes. A reader that cannot apply that type loses the unwind data.",
    advice:
      "The selected relocation is explained below: its target is a section and an offset, never a bare 0. " +
      "Under Code, Unwind shows that each of the three functions gets its own FDE.",
    files: { "three.o": allAtZero },
    destination: { view: "relocations", table: ".rela.eh_frame", row: "1" },
  },
  {
    id: "signing",
    title: "Lost return-address signing state",
    about: "An AArch64 program whose blocks BOLT has moved, with its original.",
    fault:
      "BOLT moved part of `screen` without the unwind instruction that marks its return address as signed. " +
      "An exception that passes through that part crashes on a CPU with pointer authentication.",
    advice:
      "Click the location in `screen.cold.0`. The graph marks each instruction where the code and the unwind data disagree.",
    files: { "unwind.bolt": wronglySigned, unwind: rightlySigned },
    destination: { view: "findings" },
  },
  {
    id: "symbol",
    title: "A symbol index out of range",
    about: "An AArch64 program with a relocation that would crash a rewriter.",
    fault:
      "One kept relocation names a symbol far past the end of `.symtab`. The program runs, but a tool that trusts the index reads out of bounds.",
    advice: "Click `.rela.text[28]` to see the entry, then show the whole table to compare it with its neighbours.",
    files: { "bad-symbol.pie": pointsOutside },
    destination: { view: "findings" },
  },
  {
    id: "names",
    title: "Every name is the compiler's",
    about: "A BPF object whose debug information has lost its relocations.",
    fault:
      "The debug sections have lost their relocations, so every name is offset 0 of `.debug_str`. " +
      "That string is the compiler's version, which tools then print for each struct and member.",
    advice: "Open DWARF or Types to see the one name repeated. The finding says which step drops the relocations.",
    files: { "sample.bpf.o": lostNames },
    destination: { view: "findings" },
  },
  {
    id: "crash",
    title: "A core dump",
    about: "An x86-64 program that crashed, packed with its core.",
    fault:
      "`find_coupon` returns a null pointer for a code that it does not know, and `discounted`, which is inlined into `total`, reads through it.",
    advice: "Show the variables of `total` to see which code it was. Click a function's name to see its instructions.",
    files: { "shop.tar.gz": crashed },
    destination: { view: "crash" },
  },
];
