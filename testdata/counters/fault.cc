// A call whose operand faults throws from the signal's handler.
#include <csignal>
#include <cstdio>

struct Table { long unused; void (*call)(); };

__attribute__((noinline)) int attempt(Table *table) {
  try {
    table->call();
  } catch (int number) {
    return number;
  }
  return 0;
}

Table *volatile nowhere;

int main() {
  std::signal(SIGSEGV, [](int number) { throw number; });
  std::printf("caught %d\n", attempt(nowhere));
}
