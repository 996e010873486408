// An interpreter whose program is distances between labels. With -DASSEMBLED the assembler works them out, and nothing marks
// them. With -DONE or -DBYTES it works out only the last, in 32 or 8 bits.
#include <stdio.h>

void *const *table;
char *base;
const int *example;
int last;

__attribute__((noipa)) static unsigned run(const int *pc, unsigned x) {
  static void *const labels[] = {&&add, &&twice, &&mix, &&repeat, &&stop};
  const int *start = pc;
  int rounds = 100;
  if (!pc) {
    table = labels, base = &&add;
#ifdef ASSEMBLED
    static const int distances[] = {&&twice - &&add, &&add - &&add, &&mix - &&add, &&repeat - &&add, &&stop - &&add};
    example = distances;
#elif defined(ONE)
    static const volatile int distance = &&stop - &&add;
    last = distance;
#elif defined(BYTES)
    static const volatile signed char distances[] = {&&twice - &&add, &&stop - &&add};
    last = distances[!!table];
#endif
    return 0;
  }
#define NEXT goto *((char *)&&add + *pc++)
  NEXT;
add: x += 7; NEXT;
twice: x *= 2; NEXT;
mix: x ^= x >> 3; NEXT;
repeat: if (--rounds) pc = start; NEXT;
stop: return x;
}

int main(void) {
  int program[] = {1, 0, 2, 3, 4};
  run(0, 0);
  for (int i = 0; i < 5; i++) program[i] = (char *)table[program[i]] - base;
  if (last) program[4] = last;
  printf("%u\n", run(example ? example : program, 1));
}
