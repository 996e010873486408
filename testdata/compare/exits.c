// Each case of this switch follows a call that never returns. One that a jump table seems to lack then looks like dead code.
#include <setjmp.h>
#include <stdio.h>

static jmp_buf back;
static volatile int total;

#define EXIT(n) __attribute__((noipa, noreturn)) void exit##n(void) { total = total * 3 + n; longjmp(back, 1); }
#define CASE(n) case n: exit##n();
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

EACH(EXIT)

__attribute__((noipa)) void choose(unsigned n) {
  switch (n) { EACH(CASE) }
}

int main(void) {
  for (volatile unsigned n = 0; n < 17; n++) {
    if (!setjmp(back)) choose(n);
  }
  printf("%d\n", total);
}
