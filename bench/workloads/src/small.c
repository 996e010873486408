// Counts the steps of Collatz sequences: about the least program that has a loop, a call and a struct.
#include <stdio.h>

struct record {
  char found;
  long start;
  int steps;
};

__attribute__((noinline)) static int steps(long n) {
  int count = 0;
  for (; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}

int main(void) {
  struct record best = {0};
  for (long n = 1; n < 10000; n++)
    if (steps(n) > best.steps) best = (struct record){1, n, steps(n)};
  printf("%ld takes %d steps\n", best.start, best.steps);
}
