// Two builds of one program. With -DLATER, one function has changed, one is new and one has another name.
#include <stdio.h>

#define KEEP __attribute__((noipa))
#ifdef LATER
#define mix blend
#endif

volatile long sink;

KEEP void often(long i) { sink += i; }
KEEP void seldom(long i) { sink -= i; }
KEEP void never(long i) { sink *= i; }
KEEP void added(long i) { sink |= i; }

KEEP long mix(long x) {
  for (int i = 0; i < 3; i++) x = x * 31 + sink;
  return x;
}

KEEP void step(long i) {
#ifdef LATER
  added(i);
  if (sink == -12345) puts("odd");
#endif
  if (i < 0) never(i);
  if (i % 16 == 0) {
    seldom(i ^ 5);
    sink >>= 1;
  } else {
    often(i * 3);
    sink++;
  }
  sink = mix(i);
}

int main(void) {
  for (long i = 0; i < 1600; i++) step(i);
  return 0;
}
