#include "shared.h"

extern int calls;
int unused_table[64] = {1};

/* The twins are for identical code folding. */
__attribute__((noinline)) int twin_a(int x) { return x * 31 + calls; }
__attribute__((noinline)) int twin_b(int x) { return x * 31 + calls; }

__attribute__((noinline)) int report(int value)
{
	static int last;
	int before = last;
	last = value;
	return twin_a(before) + twin_b(value);
}

int unused_second(node *n, enum colour c)
{
	int sum = c;
	for (int i = 0; i < n->weight; i++)
		sum += report(unused_table[i]);
	return sum + total(n, sum);
}
