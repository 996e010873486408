// Functions in sections of their own. The program uses the bounds of only one.
#include <stdio.h>

#define IN(name) __attribute__((noipa, section(name)))
extern char __start_guarded[], __stop_guarded[];

IN("unguarded") int first(int x) { return x + 1; }
IN("unguarded") int mover(int x) { return x * 3; }

__attribute__((noipa)) int is_guarded(void) {
  char *caller = __builtin_return_address(0);
  return caller >= __start_guarded && caller < __stop_guarded;
}

IN("between") int other(int x) { return x - 1; }
IN("guarded") int idle(int x) { return x + 2; }
IN("guarded") int stayer(int x) { return x + is_guarded(); }

int main(int argc, char **argv) { printf("%d %d\n", mover(argc), stayer(argc)); }
