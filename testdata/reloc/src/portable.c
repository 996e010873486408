/* Compiles for every machine, without headers: data pointers, calls, a switch and, where there is any, TLS. */
#ifdef NO_TLS
#define __thread
#endif

struct sample {
	char kind;
	long total;
};

extern int elsewhere(int);
extern struct sample imported;
__thread int step = 1;
__thread long sum = 2;
__thread int zeroed;
static struct sample own[40];
struct sample *pointers[] = { own, own + 1, own + 2, own + 3, 0, 0, own + 39, &imported, &imported + 1 };

static __attribute__((noinline)) int twice(int x) { return elsewhere(x) + elsewhere(x + 1); }

int choose(int n)
{
	for (int i = 0; i < n; i++)
		sum += twice(i + step + zeroed++);
	return pointers[n]->kind;
}
