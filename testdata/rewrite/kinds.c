#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline))
static volatile unsigned sink;
KEPT static unsigned mix(unsigned a, unsigned b) { return (sink = a) * 31 + b; }
__attribute__((cold, noinline)) static unsigned rare(unsigned a) { return (sink = a) ^ 0x5a5a; }

#define CASE(n) case n: x = mix(x, n * 7 + 1) + n; break;
#define CASES(n) CASE(n##0) CASE(n##1) CASE(n##2) CASE(n##3) CASE(n##4) CASE(n##5) CASE(n##6) CASE(n##7) CASE(n##8) CASE(n##9)

// On AArch64 the first has one-byte entries and the second two-byte ones.
KEPT unsigned narrow(unsigned k, unsigned x) {
  switch (k) { CASES(1) case 20: return rare(x); case 21: x++; /* falls through */ case 22: x *= 3; break; default: x = 0; }
  return x + 1;
}

KEPT unsigned wide(unsigned k, unsigned x) {
  for (int i = 0; i < 2; i++, k += 3)
    switch (k) { CASES(1) CASES(2) CASES(3) CASES(4) CASES(5) CASES(6) CASES(7) CASES(8) default: x ^= 9; }
  return x;
}

// No bounds check, and the entries of the gaps lead just past the function. An array of pointers follows.
KEPT unsigned gaps(unsigned k, unsigned x) {
  switch (k) { CASE(0) CASE(1) CASE(3) CASE(4) CASE(6) CASE(9) CASE(10) CASE(12) default: __builtin_unreachable(); }
  return x;
}
unsigned (*const switches[])(unsigned, unsigned) = {narrow, wide, gaps};

// gcc threads the first round, and reads its entry at a constant index.
KEPT unsigned machine(unsigned x) {
  for (unsigned state = 2;;) switch (state) {
    case 0: return x;
    case 1: x = mix(x, 1); state = x % 3 ? 3 : 0; break;
    case 2: x = mix(x, 2); state = sink % 5 + 1; break;
    case 3: x = mix(x, 3); state = 4; break;
    case 4: x = rare(x); state = sink & 1; break;
    case 5: x = mix(x, 5) >> 1; state = sink % 2 + 3; break;
    default: abort();
  }
}

KEPT unsigned threaded(const unsigned char *code, unsigned x) {
  static void *const labels[] = {&&stop, &&add, &&twice, &&call};
  void *resume = &&stop;
  goto *labels[*code++];
add: x += 5; goto *labels[*code++];
twice: x *= 2; goto *labels[*code++];
call: resume = x & 1 ? &&add : &&twice; sink = resume == labels[1]; x += sink; goto *resume;
stop: return x;
}

KEPT unsigned differences(const unsigned char *code, unsigned x) {
  static const int offsets[] = {&&stop - &&stop, &&add - &&stop, &&twice - &&stop, &&call - &&stop};
  goto *(&&stop + offsets[*code++]);
add: x += 7; goto *(&&stop + offsets[*code++]);
twice: x *= 3; goto *(&&stop + offsets[*code++]);
call: x = mix(x, 4); goto *(&&stop + offsets[*code++]);
stop: return x;
}

static unsigned chosen(unsigned x) { return mix(x, 77); }
static unsigned (*choose(void))(unsigned) { return chosen; }
unsigned indirect(unsigned) __attribute__((ifunc("choose")));
static unsigned hidden(unsigned) __attribute__((ifunc("choose")));

__thread unsigned shared = 3;
static __thread unsigned own = 4, other = 5;
KEPT unsigned local(unsigned x) { return shared += x + own++ * other++; }

// A static function's address needs no relocation in code, and has one in data.
static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int twin(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void tiny(void) {}
static int (*volatile stored[])(const void *, const void *) = {ascending, twin};
static void (*volatile stored_tiny)(void) = tiny;
static struct __attribute__((packed, aligned(8))) { char c; int (*volatile odd)(const void *, const void *); } packed = {1, twin};
KEPT int same(void) {
  stored_tiny();
  return (stored[0] == ascending) + 2 * (stored[1] == twin) + 4 * (stored[0] != stored[1]) + 8 * (stored_tiny == tiny) + 16 * (packed.odd == twin);
}

static jmp_buf back;
KEPT static void leap(int depth) { if (depth) { leap(depth - 1); sink++; } else longjmp(back, 7); }

static volatile int frames;
static void handler(int signal) { void *trace[32]; frames = backtrace(trace, 32) + signal; }
KEPT static int descend(int depth) { int r = depth ? descend(depth - 1) : raise(SIGUSR1); sink = r; return r + 1; }

KEPT unsigned probed(unsigned x) {
  if (x & 1) {
    x = mix(x, 1);
    __asm__ volatile("990: nop\n.pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n.4byte 8, 992f-991f, 3\n.asciz \"stapsdt\"\n"
                     "991: .8byte 990b, 0, 0\n.asciz \"kinds\", \"odd\", \"\"\n992: .balign 4\n.popsection");
  }
  return sink;
}

__attribute__((constructor)) static void early(void) { sink = 11; puts("early"); }
__attribute__((destructor)) static void late(void) { puts("late"); }

int exercise(int (*self)()) {
  unsigned x = sink;
  for (unsigned k = 0; k < 100; k++) x = switches[sink % 2](k, wide(k, narrow(k, x)));
  for (const char *k = "0134679:<"; *k; k++) x = *k == '7' ? x : gaps(*k - '0', x);
  for (unsigned k = 0; k < 20; k++) x += machine(k) + probed(k);
  static const unsigned char code[] = {1, 3, 2, 3, 1, 3, 3, 2, 0};
  printf("%u %u %u\n", x, threaded(code, x), differences(code, x));
  printf("%u %u\n", indirect(1) + hidden(2), local(1) + local(2));
  int numbers[] = {3, 1, 2};
  qsort(numbers, 3, sizeof *numbers, ascending);
  printf("%d %d %d\n", numbers[0], same(), self == exercise);
  int landed = setjmp(back);
  if (!landed) leap(3);
  signal(SIGUSR1, handler);
  descend(4);
  printf("%d %d\n", landed, frames);
  return 0;
}
