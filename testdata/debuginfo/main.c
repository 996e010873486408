// With helper.c, a program that has inlined calls across files, nested scopes, labels, a cold path and a tail call.
// The tests find lines by their comments.
#include <stdio.h>
#include <stdlib.h>

struct account { long balance; int id; };
long fee(long amount);
void audit(struct account *a, long amount);

__attribute__((cold, noinline)) static void complain(int id) { fprintf(stderr, "overdrawn: %d\n", id); }

static inline __attribute__((always_inline)) long charge(struct account *a, long amount) {
  long total = amount + fee(amount);
  if (total > a->balance) {
    complain(a->id);
    total = a->balance;
  }
  audit(a, total); // in charge
  return a->balance -= total;
}

__attribute__((noinline)) long settle(struct account *a, int rounds) {
  long left = 0;
  for (int round = 0; round < rounds; round++) {
    long amount = 10 * round + a->id;
    if (round % 3 == 1) {
      audit(a, -1);
    again:
      amount += fee(amount);
      if (amount < 20) goto again;
    }
    left += charge(a, amount);
  }
  return left;
}

__attribute__((noinline)) void last(struct account *a) {
  if (a->balance & 1) audit(a, 0);
  audit(a, a->balance);
}

void unused(struct account *a) { while (charge(a, 3)) audit(a, 4); }

int main(int argc, char **argv) {
  struct account a = {150 * argc, 7};
  void (*finish)(struct account *) = last;
  long left = settle(&a, 5 + argc);
  finish(&a);
  printf("%ld\n", left);
  return argv[0] == NULL;
}
