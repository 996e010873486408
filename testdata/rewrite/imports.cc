// As a library, this calls its own exports and the C++ runtime through the PLT. As a program, it interposes one of those exports.
#include <cstdio>
#include <cstdlib>

#ifdef LIBRARY
__attribute__((noinline)) int scale(int n) { return n; }

__attribute__((noinline)) void refuse(int n) {
  if (n % 7 == 0) throw n;
}

__attribute__((noinline)) int scale_next(int n) { return scale(n + 1); }

int total(int limit) {
  int sum = 0;
  for (int n = 1; n < limit; n++) {
    try {
      refuse(n);
      sum += scale(n) + scale_next(n);
    } catch (int refused) {
      sum -= refused;
    }
  }
  return sum;
}
#else
int total(int limit);
int scale(int n) { return 2 * n; }
int main() { printf("%d\n", total(100)); }
#endif
