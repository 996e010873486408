// Calls tick as often as its second argument says, and lives or dies as its first says.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long sink, zero;
int *volatile nowhere;

__attribute__((noinline)) void never(void) { sink = 0; }

__attribute__((noinline)) void tick(long i) {
  if (i < 0) never();
  if (i & 1) sink++;
  if (i < 0) never();
  sink++;
}

void *ticks(void *n) {
  for (long i = 0; i < (long)n; i++) tick(i);
  return 0;
}

// Each of its computed gotos has one target.
__attribute__((noinline)) void *hops(void *n) {
  static void *const to[] = {&&first, &&second, &&third};
  long left = (long)n;
  goto *to[zero];
first:
  sink += 3;
  goto *to[zero + 1];
second:
  sink ^= 5;
  goto *to[zero + 2];
third:
  if (--left == 0) return 0;
  goto *to[zero];
}

// A resolver runs before any initialiser.
static __attribute__((noinline)) void early(void) { sink++; }
static void chosen(void) {}
static void (*resolve(void))(void) {
  early();
  return chosen;
}
static void resolved(void) __attribute__((ifunc("resolve")));

__attribute__((noinline)) pid_t split(void) { return fork(); }

// Nothing lies between its two calls.
void detach(void) {
  fork();
  never();
  sink++;
}

static void load(const char *path, void *n) {
#ifndef STATIC
  for (int i = 0; i < 3; i++) {
    void *library = dlopen(path, RTLD_NOW);
    ((void *(*)(void *))dlsym(library, "ticks"))(n);
    dlclose(library);
  }
#endif
}

int main(int argc, char **argv) {
  const char *how = argv[1];
  void *n = (void *)atol(argv[2]);
  resolved();
  if (!strcmp(how, "dlclose")) {
    load(argv[3], n);
  } else if (!strcmp(how, "fork")) { // four processes at once
    int ready[2];
    char byte;
    if (pipe(ready)) return 1;
    pid_t first = fork(), second = split();
    close(ready[1]);
    if (read(ready[0], &byte, 1)) return 1;
    ticks(n);
    while (wait(0) > 0) {}
    if (!first || !second) _exit(0);
  } else if (!strcmp(how, "threads") || !strcmp(how, "hops")) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, *how == 'h' ? hops : ticks, n);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  } else {
    if (!strcmp(how, "wait")) { // until standard input ends
      puts("ready");
      fflush(stdout);
      getchar();
    }
    ticks(n);
  }
  if (!strcmp(how, "kill")) kill(getpid(), SIGKILL);
  if (!strcmp(how, "crash")) *nowhere = 1;
  if (!strcmp(how, "exec")) execl("/bin/true", "true", (char *)0);
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, 0, &blocked);
  printf("done %d %d\n", sigismember(&blocked, SIGPIPE), dup(0));
}
