// Every way in which flow is, or is not, conserved. Its counts are compared with a trace.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <unistd.h>

#define APART extern "C" __attribute__((noinline))

volatile unsigned sink;
static jmp_buf back;
static int shared;

APART unsigned leaf(unsigned n) { return n % 3 ? n * 7 + sink : n / 5; }

APART unsigned diamonds(unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    if (i & 1) sink = sink + 3;
    if (i % 5 == 0) sink = leaf(i);
    else if (i > 1000) puts("never");
  }
  return sink;
}

APART unsigned recurse(unsigned n) { return n < 2 ? sink : recurse(n - 1) ^ (recurse(n - 2) * 3); }

APART void loops_to_entry(volatile unsigned *n) {
  do *n = *n / 2;
  while (*n > 2);
}

APART unsigned tail(unsigned n) { return n & 4 ? leaf(n) : n & 8 ? diamonds(n) : 0; }

APART unsigned choose(unsigned n) {
  switch (n) {
  case 0: sink = 11; [[fallthrough]];
  case 1: return leaf(sink);
  case 2: case 7: sink = sink * 5; break;
  case 3: return diamonds(3);
  case 4: sink = sink - 9; [[fallthrough]];
  case 5: sink = sink ^ 77; break;
  case 8: sink = tail(sink & 15); break;
  case 9: sink = sink << 2; break;
  }
  return sink + 1;
}

APART unsigned interpret(const unsigned char *op) {
  static void *const labels[] = {&&stop, &&add, &&twice, &&maybe};
  goto *labels[*op++];
add:
  sink = sink + 1;
twice:
  sink = sink * 2;
  goto *labels[*op++];
maybe:
  if (leaf(sink) & 2) goto add;
  goto *labels[*op++];
stop:
  return sink;
}

struct Guard {
  ~Guard() { sink = sink + 1; }
};

APART void thrower(unsigned n) {
  Guard g;
  if (n % 3 == 0) throw std::runtime_error("three");
  if (n % 7 == 0) throw 7;
  sink = leaf(n);
}

APART void passes(unsigned n) {
  thrower(n);
  if (n & 1) sink = leaf(n);
  thrower(n + 1);
  sink = leaf(n + 1);
}

APART void catcher(unsigned n) {
  try {
    Guard g;
    passes(n);
    sink = tail(n);
  } catch (int) {
    sink = sink + 7;
  } catch (const std::exception &) {
    sink = leaf(3);
  }
}

APART void jumper(unsigned n) {
  if (n % 4 == 1) longjmp(back, 1);
  sink = leaf(n);
}

APART void lands() {
  for (volatile unsigned n = 0; n < 20; n = n + 1) {
    if (setjmp(back)) continue;
    jumper(n);
    if (n & 2) jumper(n + 3);
    sink = leaf(n);
  }
}

// On AArch64, without outlined atomics, this has a branch between an exclusive load and its store.
APART int swap(int from, int to) { return __sync_val_compare_and_swap(&shared, from, to) + 1; }

APART void leaves(unsigned n, const char *how) {
  if (n == 0) {
    printf("%u\n", sink);
    fflush(stdout);
    if (strcmp(how, "exit") == 0) exit(0);
    _exit(0);
  }
  if (n & 1) sink = leaf(n);
  leaves(n - 1, how);
  puts("never");
}

int main(int, char **argv) {
  static const unsigned char program[] = {1, 3, 2, 3, 3, 1, 2, 2, 3, 1, 0};
  unsigned (*volatile indirect)(unsigned) = leaf;
  for (unsigned i = 0; i < 30; i++) {
    volatile unsigned n = i * i;
    loops_to_entry(&n);
    sink = choose(i % 12) + tail(i) + indirect(i) + swap(i / 2, i);
    sink = interpret(program + i % 9);
    catcher(i);
  }
  sink = recurse(9);
  lands();
  leaves(5, argv[1]);
  puts("never");
}
