// Options and shell commands that several jobs share.

export const BOLT_FLAGS =
  "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh";

// Layout, and every other pass that may help.
export const BOLT_BEST_FLAGS = `${BOLT_FLAGS} -split-strategy=cdsplit -icf=safe -inline-small-functions -plt=hot -peepholes=all \
  -indirect-call-promotion=all -jump-tables=move -simplify-rodata-loads`;

// BOLT's own profile of cc1 takes 22 GB to collect. Timer samples cost nothing, and need no hardware counters.
export const SAMPLE_CC1 = `[ -f sampled.fdata ] || {
  perf record -q -e cpu-clock -F 10000 -o sampled.perf ./cc1 $(cat flags) train.ii -o /dev/null
  timeout 600 perf2bolt-22 --basic-events -p sampled.perf -o sampled.fdata cc1
}`;

/** Writes some addresses, spread evenly over the line table's rows. */
export const listAddresses = (file, count) => `[ -s ${file}.${count} ] || llvm-dwarfdump-22 --debug-line ${file} |
  awk '/^0x[0-9a-f]+ +[0-9]/ && !/end_sequence/ { row[n++] = $1 } END { for (i = 0; i < ${count}; i++) print row[int(i * n / ${count})] }' >${file}.${count}`;
