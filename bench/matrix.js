// Every command, through every host where it applies, on inputs of three sizes and on some that nobody has tuned to.
// jobs.js says what a job's fields mean.
import { BOLT_FLAGS, listAddresses, SAMPLE_CC1 } from "./recipes.js";

const readers = (gnu, elfutils, llvm) => (file) => [
  `eu-readelf ${elfutils} ${file}`,
  `readelf -W ${gnu} ${file}`,
  `${llvm} ${file}`,
];

/** `needs` picks an input's file: its program, or the one with DWARF, or its object. `whole` marks a reply that is no list. */
const commands = {
  info: { whole: true, peer: readers("-hlSdn", "-hlSdn", "llvm-readelf-22 -hlSdn") },
  symbols: { peer: readers("-s", "-s", "llvm-readelf-22 -s") },
  relocs: { peer: readers("-r", "-r", "llvm-readelf-22 -r") },
  functions: { peer: (file) => ["nm", "eu-nm -B", "llvm-nm-22"].map((nm) => `${nm} -nS --defined-only ${file}`) },
  disasm: { peer: (file) => [`objdump -d ${file}`, `llvm-objdump-22 -d ${file}`] },
  cfg: { whole: true, words: (input) => input.function, params: (input) => ({ function: input.function }) },
  unwind: { peer: readers("-wF", "-N --debug-dump=frames", "llvm-dwarfdump-22 --eh-frame") },
  dwarf: { needs: "debug", peer: readers("-wi", "-N --debug-dump=info", "llvm-dwarfdump-22 --debug-info") },
  lines: { needs: "debug", peer: readers("-wL", "-N --debug-dump=decodedline", "llvm-dwarfdump-22 --debug-line") },
  types: { needs: "debug", peer: (file) => `pahole -F dwarf -j2 ${file}` },
  addr: {
    needs: "debug",
    whole: true,
    // As many as fit in a URL.
    job: (file) => ({ setup: listAddresses(file, 400), input: `${file}.400` }),
    peer: (file) => [`llvm-symbolizer-22 --no-demangle --obj=${file}`, `addr2line -fi -e ${file}`],
  },
  // No peer does all that check does. This one does the most, which is our dwarf family alone, but never returns on gcc's output.
  check: {
    needs: "debug",
    whole: true,
    peer: (file, input) => (input.fromGCC ? undefined : `llvm-dwarfdump-22 --verify --quiet ${file}`),
  },
  resolve: {
    needs: "object",
    writes: true,
    peer: (file) => `eu-strip --reloc-debug-sections-only -o theirs ${file}`,
  },
  instrument: {
    writes: true,
    words: () => "--profile counts",
    params: () => ({ profile: "/tmp/counts" }),
    peer: (file) => `llvm-bolt-22 ${file} -instrument -o theirs`,
  },
  optimize: {
    writes: true,
    job: (_, input) => ({ setup: input.train, profile: input.profile }),
    words: (input) => `--profile ${input.profile}`,
    peer: (file, input) => `llvm-bolt-22 ${file} -o theirs -data=${input.profile} -update-debug-sections ${BOLT_FLAGS}`,
  },
  profile: {
    needs: "profile",
    writes: true,
    job: (file, input) => ({ setup: input.train, profile: file }),
    words: (input) => input.profile,
    peer: (file) => `merge-fdata-22 ${file} ${file} -o theirs`,
  },
};

const trained = (program, args = "") => ({
  program,
  profile: `${program}.fdata`,
  train: `[ -s ${program}.fdata ] || {
  "$ELFWRIGHT" instrument ${program} -o counting --profile ${program}.counts && ./counting ${args}
  "$ELFWRIGHT" profile ${program}.counts -o ${program}.fdata
} &>training.log`,
});

const NATIVE = ["native"];
const EVERY_HOST = ["native", "web", "workerd", "serve"];
const READING = ["info", "symbols", "relocs", "functions", "disasm", "unwind"];
const DEBUGGING = ["dwarf", "lines", "types"];

// An upload to the edge ends at 25 MiB. Other hosts show the first page of a huge list, which no peer does.
const huge = { hosts: ["native", "web", "serve"], paged: true };

/** An input is in the `untuned` workload unless it says otherwise, and gets each command for which it has a file. */
const inputs = [
  { name: "10k", ...trained("small"), debug: "small", object: "small.o", function: "main", hosts: EVERY_HOST },
  {
    name: "10m",
    ...trained("rust-words", "/usr/share/common-licenses/*"),
    debug: "rust-words",
    object: "rust-words.o",
    function: "words::main",
    hosts: EVERY_HOST,
  },
  {
    name: "300m",
    ...huge,
    workload: "cc1",
    program: "cc1",
    function: "main",
    // jobs.js rewrites cc1.
    only: [...READING, "cfg", "profile"],
    profile: "sampled.fdata",
    train: SAMPLE_CC1,
  },
  { name: "300m", ...huge, workload: "kernel", debug: "vmlinux", fromGCC: true, object: "modules.o" },
  { name: "go", program: "go-link", debug: "go-link", only: [...READING, ...DEBUGGING, "addr", "check"] },
  { name: "archive", program: "libc.a", only: READING },
  { name: "archive", workload: "dwarf", debug: "libstdc++.a", fromGCC: true, only: ["check", ...DEBUGGING] },
  { name: "symbols", program: "symbols-1000000.o", tenth: { program: "symbols-100000.o" }, only: READING },
  {
    name: "blocks",
    ...trained("blocks-50000"),
    function: "main",
    tenth: { ...trained("blocks-5000"), function: "main" },
  },
];

function commandLine(name, input) {
  const { needs = "program", words, writes } = commands[name];
  return [name, input[needs], words?.(input), writes && "-o ours"].filter(Boolean).join(" ");
}

/** Returns what is timed in a host, or nothing if the host lacks the command. */
function through(host, name, input, file) {
  const { writes, whole, params } = commands[name];
  if (host === "native") return { ours: commandLine(name, input), speedup: 2 };
  const page = input.paged && !whole && !writes;
  const request = [name, { ...params?.(input), ...(page && { limit: 1000 }) }];
  const asked = { file, request, format: writes ? "bytes" : "text", ...(page && { peer: undefined }) };
  if (host === "web") return asked;
  return writes ? undefined : { ...asked, host };
}

function* jobsOf(input) {
  const { workload = "untuned", hosts = NATIVE, only, tenth } = input;
  for (const [name, command] of Object.entries(commands)) {
    const file = input[command.needs ?? "program"];
    if (!file || (only && !only.includes(name))) continue;
    const job = { workload, mayFind: true, ...command.job?.(file, input) };
    for (const host of hosts) {
      const timed = through(host, name, input, file);
      if (timed) yield { name: `${host}-${name}-${input.name}`, ...job, peer: command.peer?.(file, input), ...timed };
    }
  }
  for (const name of tenth ? [...(only ?? ["disasm", "cfg", "instrument", "optimize"]), "check"] : []) {
    const [ours, smaller] = [input, tenth].map((sized) => commandLine(name, { ...sized, debug: sized.program }));
    const setup = [input.train, tenth.train].join("\n");
    yield { name: `growth-${name}-${input.name}`, workload, setup, mayFind: true, ours, tenth: smaller };
  }
}

export const matrix = inputs.flatMap((input) => [...jobsOf(input)]);
