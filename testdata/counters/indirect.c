// Makes indirect calls of many forms, as often as its argument says, in four threads of each of two processes.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
typedef long (*callee)(long);

KEEP long often(long n) { return n + 1; }
KEEP long seldom(long n) { return n * 3; }
KEEP long handled(long n) { return n - 7; }

callee volatile variable = often, table[4] = {often, often, seldom, labs};
callee global = seldom;

KEEP long through_register(callee f, long n) { return f(n) + 1; }
KEEP long through_table(callee *all, long n) { return all[n & 3](n) + 1; }
KEEP long through_global(long n) { return global(n) + 1; }
KEEP long through_stack(long a, long b, long c, long d, long e, long f, callee g) { return g(a) + 1; }
KEEP long as_tail_call(long n) { return variable(n); }

static void on_signal(int number) { through_register(handled, number); }

static void *work(void *rounds) {
  for (long i = 0; i < (long)rounds; i++) {
    through_register(often, i);
    through_table((callee *)table, i);
    through_global(i);
    through_stack(i, 0, 0, 0, 0, 0, seldom);
    as_tail_call(i);
  }
  raise(SIGUSR1);
  return 0;
}

int main(int argc, char **argv) {
  pthread_t threads[4];
  signal(SIGUSR1, on_signal);
  fork();
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, (void *)atol(argv[1]));
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  wait(0);
}
