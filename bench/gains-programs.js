// The programs of gains.js. Each has the file that is optimised, and two shell commands that run it as $FILE in the folder
// of the `gains` workload: one to train, and one, on another input, to time.
const python = (script) =>
  `PYTHONHASHSEED=0 PYTHONHOME=/usr LD_LIBRARY_PATH=$(dirname $FILE) $RUN ../cpython/python ${script}`;
const cc1 = (input) => `$RUN $FILE $(cat ../cc1/flags) ${input} -o -`;
const script = (name, extension, redirection = "") => ({
  file: name,
  train: `PERL_HASH_SEED=0 $RUN $FILE ${redirection}train.${extension}`,
  timed: `PERL_HASH_SEED=0 $RUN $FILE ${redirection}timed.${extension}`,
});

/** A library of the `releases` workload, with the same of an earlier release. `run` makes the command for an input. */
function released(library, run, train, timed) {
  const of = (release) => {
    const prefix = `../releases/${release}`;
    const command = (input) => `LD_LIBRARY_PATH=${prefix}/lib $RUN env LD_PRELOAD=$FILE ${run(prefix, input)}`;
    return { file: `${prefix}/lib/${library}`, train: command(train), timed: command(timed) };
  };
  return { workload: "releases", byName: true, ...of("later"), earlier: of("earlier") };
}

export const PROGRAMS = {
  cc1: { workload: "cc1", file: "../cc1/cc1", train: cc1("../cc1/train.ii"), timed: cc1("-std=c++17 timed.ii") },
  cpython: {
    workload: "cpython",
    file: "../cpython/rela/libpython3.11.so.1.0",
    train: python("../cpython/train.py"),
    timed: python("timed.py"),
    // BOLT bypasses the PLT of a library only if that was linked with -z now.
    boltFlags: "-plt=none",
  },
  bash: script("bash", "sh"),
  sqlite: script("sqlite", "sql", "<"),
  // Nothing is tuned on these two.
  perl: script("perl", "pl"),
  tcl: script("tcl", "tcl"),
  libclang: released(
    "libclang-cpp.so.21.1",
    (prefix, input) => `${prefix}/bin/clang-21 -w -S -emit-llvm ${input} -o -`,
    "-std=c++20 ../cc1/train.ii",
    "timed.ii",
  ),
  libsqlite: released("libsqlite3.so.0", (_, input) => `../releases/sqlite <${input}`, "train.sql", "timed.sql"),
};
