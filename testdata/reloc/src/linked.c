/* One reference of each kind that linkers rewrite: every TLS model, the GOT,
 * the PLT, IFUNCs, weak and copied symbols, merged strings and a jump table. */
#include <stdio.h>
#include <stdlib.h>

#define MODEL(name) __attribute__((tls_model(name)))

extern __thread int other_tls;
extern int other_data;
int other_function(int);
extern int absent(void) __attribute__((weak));
extern int absent_data __attribute__((weak));

__thread int general MODEL("global-dynamic") = 1;
static __thread int local_a MODEL("local-dynamic") = 2, local_b MODEL("local-dynamic");
__thread long initial MODEL("initial-exec") = 3;
__thread _Alignas(64) char spacious[70000];

static int chosen(void) { return 7; }
static int (*choose(void))(void) { return chosen; }
int indirect(void) __attribute__((ifunc("choose")));

int (*volatile pointers[])() = { indirect, other_function, rand, absent };
int *volatile data_pointers[] = { &other_data, &other_data + 1, &absent_data };
static char flag;
static short half;
static long counter;

int discarded(int x) { return x * rand(); }

__attribute__((noinline)) int pick(int x)
{
	switch (x) {
	case 0: return puts("zero");
	case 1: return puts("non-zero");
	case 2: flag = 1; break;
	case 3: half = 300; break;
	case 4: counter = 70000; break;
	case 5: return other_function(local_a++ + local_b++);
	case 6: return indirect();
	}
	return flag + half + counter;
}

int main(int argc, char **argv)
{
	spacious[argc + 69000]++;
	pointers[0] = argc > 5 ? indirect : rand;
	fputs(argv[0], stderr);
	if (absent)
		return absent() + absent_data;
	return pick(argc) + general++ + initial++ + other_tls++ + other_data;
}
