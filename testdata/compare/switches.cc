// Jump tables, handlers, function pointers and blocks that look alike.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#define APART __attribute__((noinline))

struct Guard {
  int id;
  ~Guard() { std::printf("leave %d\n", id); }
};

APART int risky(int n) {
  if (n % 5 == 1) throw n;
  if (n % 5 == 2) throw std::runtime_error("two");
  return n * 3;
}

APART int choose(int n, int x) {
  switch (n) {
  case 0: return risky(x) + 1;
  case 1: return risky(x + 1) * 7;
  case 2: return x ^ 0x55;
  case 3: if (x > 9) return risky(x) - 4; return 11;
  case 4: if (x > 9) return risky(x) - 5; return 12;
  case 5: std::puts("five"); return x;
  case 6: return x / 3;
  case 7: std::puts("seven"); return -x;
  case 8: return x << 4;
  case 9: return x % 11;
  case 10: return std::printf("%d\n", x);
  case 11: return ~x;
  case 12: return x * x;
  case 13: return risky(-x) | 8;
  default: return 0;
  }
}

APART int guarded(int n) {
  Guard outer{n};
  try {
    Guard inner{-n};
    return choose(n % 15, n) + risky(n + 2);
  } catch (int thrown) {
    return thrown;
  } catch (const std::exception &) {
    return -1;
  }
}

APART int twice(int n) { return n > 100 ? std::abs(n) * 2 : std::printf("%d\n", n); }
APART int thrice(int n) { return n > 200 ? std::abs(n) * 3 : std::printf("%x\n", n); }
int (*volatile steps[])(int) = {guarded, twice, thrice, guarded};

int main(int count, char **) {
  int sum = 0;
  for (int i = 0; i < 40 * count; i++) {
    int (*step)(int) = steps[i % 4];
    sum += step == twice ? 1 : step(i);
  }
  std::printf("sum %d\n", sum);
}
