/* Each function has an indirect jump of another kind. The tests compile this with every compiler and option. */
extern int act(int), other(int, int);
extern void fail(const char *) __attribute__((noreturn));
extern void rare(int) __attribute__((cold));
extern void fill(int *);

#define CASE(n) case n: total += other(n, total); break;
#define FIVE(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3) CASE(n + 4)
#define TWENTY(n) FIVE(n) FIVE(n + 5) FIVE(n + 10) FIVE(n + 15)
#define DISTINCT(total) \
	case 0: total += act(3); break; \
	case 1: total ^= other(total, 5); break; \
	case 2: total *= act(total); break; \
	case 3: total -= act(7) * 3; break; \
	case 4: total = other(9, total); break; \
	case 5: total |= act(total + 11); break; \
	case 6: total &= act(total * 5); break; \
	case 7: total <<= act(13); break; \
	case 8: total >>= other(1, 2); break; \
	case 9: total = -act(-total); break; \
	case 10: total = ~act(17); break; \
	case 11: total /= act(19); break;

int plain(int x, int total) { switch (x) { DISTINCT(total) } return total; }
int offset(long x, int total) { switch (x - 1000) { DISTINCT(total) } return total; }
int narrow(unsigned char x, int total) { switch (x) { DISTINCT(total) } return total; }
int negative(signed char x, int total) { switch (x + 5) { DISTINCT(total) } return total; }
int shifted(unsigned x, int total) { switch (x >> 28) { DISTINCT(total) CASE(12) CASE(15) } return total; }
int masked(unsigned x, int total) { switch (x & 15) { DISTINCT(total) CASE(12) CASE(13) CASE(14) CASE(15) } return total; }
int wide(int x, int total) { switch (x) { TWENTY(0) TWENTY(20) TWENTY(40) TWENTY(60) } return total; }

struct node { struct node *next; short kind; };
int in_memory(struct node *n, int total) { switch (n->kind) { DISTINCT(total) } return total; }

int global_kind;
int in_global(int total) { switch (global_kind) { DISTINCT(total) } return total; }

/* The callee changes the variable, so its first value says nothing of the index. */
int escaped(int total) {
	int x = 2000;
	fill(&x);
	switch (x) { DISTINCT(total) }
	return total;
}

/* No bounds check, gaps, and tables that follow each other. */
int unchecked(int x, int y, int total) {
	switch (x) { DISTINCT(total) CASE(14) default: __builtin_unreachable(); }
	switch (y) { DISTINCT(total) default: __builtin_unreachable(); }
	return total;
}

/* The check is looser than the table. */
int loosely_checked(unsigned x, int total) {
	if (x > 14) return 0;
	switch (x) { DISTINCT(total) default: __builtin_unreachable(); }
	return total;
}

/* The table's address is kept across calls, in a register or on the stack. */
int looping(struct node *n, int a, int b, int c, int d, int e) {
	int total = 0;
	for (; n; n = n->next) {
		switch (n->kind) {
			DISTINCT(total)
		case 12: a += act(b); b += act(c); c += act(d); d += act(e); e += act(a); continue;
		case 13: fail("thirteen");
		}
	}
	return total + a + b + c + d + e;
}

int nested(int x, int y, int total) {
	switch (x) {
		DISTINCT(total)
	case 12: total++; /* falls through */
	case 13: switch (y) { DISTINCT(total) } /* falls through */
	case 14: total = act(total);
	}
	return total;
}

/* gcc moves some cases to a .cold part. */
int with_cold_cases(int x, int total) {
	switch (x) {
		DISTINCT(total)
	case 12: rare(total); total++; break;
	case 14: rare(1); __builtin_abort();
	}
	return total + 1;
}

int with_alloca(int x, int n) {
	int total = 0, buffer[n];
	for (fill(buffer); x < n; x++) switch (buffer[x]) { DISTINCT(total) }
	return total;
}

#define HANDLERS(next) \
	int total = 0; \
	next; \
add: total += act(*code++); next; \
twice: total *= 2; next; \
mix: total = other(total, *code++); next; \
halt: return total;

int goto_pointers(const unsigned char *code) {
	static void *const labels[] = {&&add, &&twice, &&mix, &&halt};
	HANDLERS(goto *labels[*code++])
}

int goto_differences(const unsigned char *code) {
	static const int labels[] = {&&add - &&halt, &&twice - &&halt, &&mix - &&halt};
	HANDLERS(if (*code > 200) goto halt; goto *(&&halt + labels[*code++]))
}

/* Direct threading: the addresses pass through memory that no analysis can follow. */
int goto_threaded(const unsigned char *code, void **thread, int length) {
	static void *const labels[] = {&&add, &&twice, &&mix, &&halt};
	for (int i = 0; i < length; i++) thread[i] = labels[code[i]];
	HANDLERS(goto **thread++)
}

/* These jump indirectly, and have no table. */
int through_pointer(int (*f)(int), int x) { return f(act(x)); }
int (*const handlers[])(int, int) = {plain, other, plain};
int through_functions(int x) { return handlers[x](x, 1); }
