/* Functions whose graphs and references the tests know, on every machine. */
extern int c0(void), c1(void), c2(void), c3(void), c4(void), c5(void), c6(void);
extern int elsewhere;
__attribute__((used)) static volatile int counters[4];

int choose(unsigned n) {
	switch (n) {
	case 0: return c0() + 1;
	case 1: return c1() * 3;
	case 2: case 7: return c2() ^ 5;
	case 3: return c3() - 7;
	case 4: return c4() | 9;
	case 5: return c5() & 11;
	case 6: return c6() << 2;
	}
	return -1;
}

__attribute__((noinline)) static int step(int n) {
	counters[2] = 7;
	return n + elsewhere;
}

int loop(int n) {
	do
		n = step(n);
	while (n & 1);
	return n + 2;
}
