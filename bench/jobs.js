// The speed targets. A job runs in its workload's folder (see workloads/README.md), or without one in the project's.
//
// What is timed is one of:
//   ours       the arguments of dist/elfwright
//   request    a method and its parameters, sent with `file` to a `host` of the HTTP API, workerd or serve, or else to the
//              module in Chromium; timed from handing over the file, or, with `after`, once that other request is answered
//   tab        a tab of the page; timed from handing it `file` until the tab shows rows or facts
// The targets are:
//   peer       a command, or the fastest of several, to beat `speedup` times over, and in 1/`memoryDivisor` of its memory
//   tenth      our arguments for a tenth of the input, whose time and memory the job may take about ten times
//   seconds, megabytes
// And a job may have:
//   setup      a shell command that prepares its files; $ELFWRIGHT is our command
//   format     of a request's reply, if not JSON
//   profile    for a request that makes a file from one
//   input      a file of addresses, for standard input or for the request
//   cold       to leave out the start page's warm-up of the module
//   mayFind    to accept exit status 1, by which both sides report an error in the file
//   byName     to run only when it is asked for by its whole name
import { BOLT_FLAGS, listAddresses, SAMPLE_CC1 } from "./recipes.js";

const LIBPYTHON = "relr/libpython3.11.so.1.0";
const PAHOLE = "pahole -F dwarf -j2 vmlinux";

const CHROMIUM = "/usr/lib/chromium/chromium";
const LIBRARIES = "/usr/lib/x86_64-linux-gnu";

// eu-elflint walks no directory, so it is given the ELF files and archives in one.
const LIST_LIBRARIES = `find ${LIBRARIES} -type f -exec env LC_ALL=C grep -alPm1 '^(\\x7fELF|!<arch>)' {} + >dist/libraries.txt || true
  echo 'eu-elflint --quiet --gnu-ld $(cat dist/libraries.txt)' >dist/elflint-libraries`;

const TRAIN_PYTHON = `[ -f trained.fdata ] || {
  mkdir -p training
  llvm-bolt-22 rela/libpython3.11.so.1.0 -instrument -instrumentation-file=$PWD/trained.fdata -o training/libpython3.11.so.1.0
  PYTHONHOME=/usr LD_LIBRARY_PATH=training ./python train.py
}`;

// BOLT cannot rewrite the libraries of the matrix, which have RELR. It gets one linked without, and collects the profile.
const LINK_FOR_BOLT = `[ -s rela.fdata ] || {
  mkdir -p rela rela/counting
  gcc -shared -Wl,--emit-relocs,-hlibpython3.11.so.1.0 -o rela/libpython3.11.so.1.0 \\
    -Wl,--whole-archive gcc-plain/libpython3.11.a -Wl,--no-whole-archive -lm
  timeout 600 llvm-bolt-22 rela/libpython3.11.so.1.0 -instrument -instrumentation-file="$PWD/rela.fdata" -o rela/counting/libpython3.11.so.1.0
  cd gcc-plain && LD_LIBRARY_PATH=../rela/counting ./python ../train.py 1
}`;

// Both sides demangle.
const addr = (name, workload, file) => ({
  name: `addr-${name}`,
  workload,
  setup: listAddresses(file, 10000),
  input: `${file}.10000`,
  ours: `addr -C ${file}`,
  peer: `llvm-symbolizer-22 --obj=${file}`,
  speedup: 2,
});

const relocs = (name, workload, file) => ({
  name: `relocs-${name}`,
  workload,
  ours: `relocs ${file}`,
  peer: `eu-readelf -r ${file}`,
  speedup: 2,
});

function verify(name, file) {
  const both = { workload: "dwarf", peer: `llvm-dwarfdump-22 --verify --quiet ${file}`, mayFind: true };
  const request = ["check", { only: ["dwarf"] }];
  return [
    { ...both, name: `verify-${name}`, ours: `check --only dwarf ${file}`, speedup: 5 },
    { ...both, name: `web-verify-${name}`, file, request, speedup: 2 },
    { ...both, name: `web-verify-${name}-cold`, file, request, cold: true, speedup: 1 },
  ];
}

// What the page asks for while it shows the relocations of cc1.
const browseRelocs = (name, params, seconds) => ({
  name: `web-${name}`,
  workload: "cc1",
  file: "cc1",
  after: ["relocs", { limit: 128, demangle: true }],
  request: ["relocs", { ...params, limit: 128, demangle: true }],
  seconds,
});

const optimizeInBrowser = (name, workload, setup, file, profile) => ({
  name: `web-optimize-${name}`,
  workload,
  setup,
  file,
  profile,
  request: ["optimize", {}],
  peer: `llvm-bolt-22 ${file} -o bolted -data=${profile} ${BOLT_FLAGS}`,
  speedup: 1,
});

const against = (name, options) => ({
  name: `against-${name}`,
  workload: "cc1",
  setup: `${SAMPLE_CC1}
[ -f compared ] || llvm-bolt-22 cc1 -o compared -data=sampled.fdata ${BOLT_FLAGS}`,
  ours: `check compared --against cc1${options}`,
  // BOLT gives a patched entry a second FDE, whose rows differ from those of the first.
  mayFind: true,
  peer: `llvm-bolt-22 cc1 -o bolted -data=sampled.fdata ${BOLT_FLAGS}`,
  speedup: 20,
  megabytes: 1000,
});

// The cores are dumped by gdb, since the system may send its own elsewhere. The tar is what a reporter would attach.
function crash(name, program, build, args) {
  const core = `${name}.core`;
  const setup = `[ -f ${name}.tar ] || {
  ${build}
  ulimit -s 256
  gdb -batch -nx -ex run -ex "gcore ${core}" --args ./${program} ${args}
  tar -chf ${name}.tar ${core} ${program} $(ldd ${program} | grep -o '/[^ ]*')
}
printf 'set debuginfod enabled off\\nset auto-load off\\nthread apply all bt\\n' >stacks.gdb`;
  const both = { workload: "dwarf", setup };
  const ours = `crash ${core} --root /`;
  const gdb = `gdb -batch -nx -x stacks.gdb ${program} ${core}`;
  return [
    { ...both, name: `crash-${name}`, ours, peer: `eu-stack -i -s -n 0 --core ${core} -e ${program}`, speedup: 2 },
    { ...both, name: `crash-${name}-gdb`, ours, peer: gdb, speedup: 5 },
    { ...both, name: `web-crash-${name}`, file: `${name}.tar`, tab: "Crash", peer: gdb, speedup: 1 },
  ];
}

const THREADS = new URL("../testdata/crash/threads.cc", import.meta.url).pathname;

export const jobs = [
  ...crash("python", "python3.11d", ":", `-I -c "import os; sorted([1, 2], key=lambda n: os.abort())"`),
  ...crash("threads", "threads", `g++ -O2 -g -pthread ${THREADS} -o threads`, "1000"),
  relocs("cc1", "cc1", "cc1"),
  relocs("xfs", "kernel", "xfs.ko"),
  { name: "web-relocs-cc1", workload: "cc1", file: "cc1", tab: "Relocations", cold: true, seconds: 0.7 },
  { name: "web-relocs-vmlinux", workload: "kernel", file: "vmlinux", tab: "Relocations", cold: true, seconds: 1 },
  { name: "check-vmlinux", workload: "kernel", ours: "check vmlinux", mayFind: true },
  { name: "web-check-vmlinux", workload: "kernel", file: "vmlinux", tab: "Findings", cold: true },
  {
    name: "http-check-vmlinux",
    workload: "kernel",
    host: "serve",
    file: "vmlinux",
    request: ["check", {}],
    seconds: 17,
  },
  { name: "web-overview-cc1", workload: "cc1", file: "cc1", tab: "Overview", seconds: 1 },
  { name: "web-overview-vmlinux", workload: "kernel", file: "vmlinux", tab: "Overview", seconds: 1 },
  browseRelocs("page", { offset: 2_000_000 }, 0.05),
  browseRelocs("filter-symbol", { symbol: "Sema" }, 1),
  browseRelocs("filter-type", { type: "PLT32" }, 1),
  browseRelocs("filter-target", { target: "main" }, 1),
  ...verify("go", "go-compile"),
  ...verify("templates", "templates.so"),
  ...["workerd", "serve"].map((host) => ({
    name: `http-small-${host}`,
    host,
    request: ["check", {}],
    file: "testdata/cases/dwarf/bases.o",
    seconds: 0.02,
  })),
  {
    name: "http-verify-workerd",
    workload: "dwarf",
    host: "workerd",
    request: ["check", { only: ["dwarf"] }],
    file: "templates.so",
    peer: "llvm-dwarfdump-22 --verify --quiet templates.so",
    mayFind: true,
    speedup: 1,
  },
  {
    name: "verify-vmlinux",
    workload: "kernel",
    ours: "check --only dwarf vmlinux",
    peer: PAHOLE,
    speedup: 3,
    mayFind: true,
  },
  { name: "web-verify-vmlinux", workload: "kernel", file: "vmlinux", request: ["check", { only: ["dwarf"] }] },
  {
    name: "btf-encode-vmlinux",
    workload: "kernel",
    ours: "btf vmlinux --encode -o /dev/null",
    peer: "pahole -j2 --btf_gen_floats --btf_encode_detached /dev/null vmlinux",
    speedup: 4,
    memoryDivisor: 1,
  },
  {
    name: "btf-encode-module",
    workload: "kernel",
    ours: "btf xfs.ko --encode --base vmlinux -o /dev/null",
    peer: "pahole -j2 --btf_gen_floats --btf_base vmlinux --btf_encode_detached /dev/null xfs.ko",
    speedup: 2,
  },
  {
    name: "btf-header",
    workload: "kernel",
    ours: "btf vmlinux --format c",
    peer: "bpftool btf dump file vmlinux format c",
    speedup: 2,
  },
  { name: "btf-list", workload: "kernel", ours: "btf vmlinux", peer: "bpftool btf dump file vmlinux", speedup: 2 },
  { name: "types-vmlinux", workload: "kernel", ours: "types vmlinux", peer: PAHOLE, speedup: 4, memoryDivisor: 6 },
  {
    name: "dwarf-python",
    workload: "dwarf",
    ours: "dwarf python3.11d",
    peer: "eu-readelf -N --debug-dump=info python3.11d",
    speedup: 2,
  },
  addr("python", "dwarf", "python3.11d"),
  addr("templates", "dwarf", "templates.so"),
  addr("libstdc++", "dwarf", "libstdc++.so.6.0.30"),
  addr("go", "dwarf", "go-compile"),
  {
    name: "addr-go-stripped",
    workload: "dwarf",
    setup: `${listAddresses("go-compile", 10000)}\nstrip go-compile -o go-stripped`,
    input: "go-compile.10000",
    ours: "addr go-stripped",
    peer: "go tool addr2line go-stripped",
    speedup: 2,
  },
  addr("vmlinux", "kernel", "vmlinux"),
  {
    name: "disasm-python",
    workload: "cpython",
    ours: `disasm ${LIBPYTHON}`,
    peer: `objdump -d ${LIBPYTHON}`,
    speedup: 2,
  },
  {
    name: "disasm-python-arm64",
    workload: "cpython-arm64",
    ours: `disasm ${LIBPYTHON}`,
    peer: [`aarch64-linux-gnu-objdump -d ${LIBPYTHON}`, `llvm-objdump-22 -d ${LIBPYTHON}`],
    speedup: 2,
  },
  {
    name: "relocs-json-cc1",
    workload: "cc1",
    ours: "relocs cc1 --format json",
    peer: "llvm-readobj-22 --elf-output-style=JSON -r cc1",
    speedup: 2,
  },
  {
    name: "web-cfg-python",
    workload: "cpython",
    file: LIBPYTHON,
    after: ["functions", { limit: 1 }],
    request: ["cfg", { function: "_PyEval_EvalFrameDefault" }],
    seconds: 0.2,
  },
  {
    name: "instrument-python",
    workload: "cpython",
    ours: "instrument rela/libpython3.11.so.1.0 -o counting --profile counts",
    peer: "llvm-bolt-22 rela/libpython3.11.so.1.0 -instrument -o bolted",
    speedup: 8,
    memoryDivisor: 3,
  },
  {
    name: "instrument-cc1",
    workload: "cc1",
    // BOLT needs 22 GB and over two minutes.
    byName: true,
    ours: "instrument cc1 -o counting --profile counts",
    peer: "llvm-bolt-22 cc1 -instrument -o bolted",
    speedup: 15,
    memoryDivisor: 12,
  },
  {
    name: "instrument-chromium",
    // Debian's Chromium is stripped and has almost no unwind tables. The job needs over 3 GB.
    byName: true,
    ours: "instrument /usr/lib/chromium/chromium -o /dev/null --profile /tmp/chromium.counts",
    seconds: 34,
  },
  {
    name: "optimize-python",
    workload: "cpython",
    setup: TRAIN_PYTHON,
    ours: "optimize rela/libpython3.11.so.1.0 -o optimised --profile trained.fdata",
    peer: `llvm-bolt-22 rela/libpython3.11.so.1.0 -o bolted -data=trained.fdata ${BOLT_FLAGS}`,
    speedup: 5,
    memoryDivisor: 3,
  },
  {
    name: "optimize-python-dwarf",
    workload: "cpython-matrix",
    setup: LINK_FOR_BOLT,
    ours: "optimize rela/libpython3.11.so.1.0 -o optimised --profile rela.fdata",
    peer: `llvm-bolt-22 rela/libpython3.11.so.1.0 -o bolted -data=rela.fdata -update-debug-sections ${BOLT_FLAGS}`,
    speedup: 5,
    memoryDivisor: 3,
  },
  {
    name: "optimize-cc1",
    workload: "cc1",
    setup: SAMPLE_CC1,
    ours: "optimize cc1 -o optimised --profile sampled.fdata",
    peer: `llvm-bolt-22 cc1 -o bolted -data=sampled.fdata ${BOLT_FLAGS}`,
    speedup: 8,
    memoryDivisor: 3,
  },
  optimizeInBrowser("python", "cpython", TRAIN_PYTHON, "rela/libpython3.11.so.1.0", "trained.fdata"),
  optimizeInBrowser("cc1", "cc1", SAMPLE_CC1, "cc1", "sampled.fdata"),
  {
    name: "perf-cc1",
    workload: "cc1",
    setup: SAMPLE_CC1,
    ours: "profile sampled.perf --binary cc1 -o ours.fdata",
    peer: "perf2bolt-22 --basic-events -p sampled.perf -o theirs.fdata cc1",
    speedup: 2,
  },
  { name: "deps-chromium", ours: `deps ${CHROMIUM}`, peer: `ldd -r ${CHROMIUM}`, speedup: 2 },
  {
    name: "check-libraries",
    setup: LIST_LIBRARIES,
    ours: `check ${LIBRARIES} --root / --only elf,load`,
    peer: "sh dist/elflint-libraries",
    mayFind: true,
    speedup: 2,
  },
  against("cc1", ""),
  against("only-cc1", " --only rewrite"),
  {
    name: "check-cc1",
    workload: "cc1",
    setup: SAMPLE_CC1,
    ours: "check cc1",
    peer: `llvm-bolt-22 cc1 -o bolted -data=sampled.fdata ${BOLT_FLAGS}`,
    speedup: 10,
    megabytes: 1000,
  },
];
