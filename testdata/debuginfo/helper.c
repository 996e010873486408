struct account { long balance; int id; };
volatile long audited;

long fee(long amount) {
  if (amount > 40) {
    long extra = amount / 8;
    audited = extra;
    return extra + 2;
  }
  return 1;
}

__attribute__((noinline)) void audit(struct account *a, long amount) {
  if (amount > 30) {
    long sum = audited + amount;
    for (int i = 0; i < a->id; i++) {
      audited = sum; // in audit
      sum += audited & 3;
    }
  }
}
