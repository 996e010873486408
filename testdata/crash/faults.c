// Crashes in the way that its first argument names, below a few calls of which one is inlined.
#include <assert.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, used))

enum colour { RED, GREEN, BLUE };

struct order {
	int quantity;
	const char *customer;
	double price;
	unsigned urgent : 1;
	int balance : 5;
	enum colour colour;
	char code[8];
	struct order *next;
};

int *volatile nowhere;
void (*volatile hook)(void);
volatile int zero, sink;

static inline __attribute__((always_inline)) int total(const struct order *order, int discount) {
	int sum = order->quantity - discount;
	sink = sum;
	return sum + *nowhere; // the null pointer
}

SEPARATE int price(struct order *order, long count, double rate, const char *note) {
	int result = total(order, 3); // the inlined call
	sink = note[0] + count;
	return result * rate + order->urgent;
}

SEPARATE int recurse(int depth) {
	volatile char room[200];
	room[0] = depth;
	return zero ? 0 : recurse(depth + 1) + room[0];
}

SEPARATE void illegal(void) {
#if defined __x86_64__
	__asm__ volatile("vfmaddps %xmm0, %xmm1, %xmm2, %xmm3; vpgatherdd (%rax,%zmm1), %zmm0{%k1}");
#elif defined __aarch64__
	__asm__ volatile(".inst 0x04bf5020"); // rdvl, of SVE
#endif
}

// Replaces its saved return address, which is signed, with one that is not.
SEPARATE void forge(void) {
	((void *volatile *)__builtin_frame_address(0))[1] = (void *)illegal;
	sink = getpid();
}

SEPARATE int forward(struct order *order, long count) {
	return price(order, count + 1, 2.5, "first class"); // the tail call
}

SEPARATE void print_backtrace(int number) {
	void *frames[32];
	backtrace_symbols_fd(frames, backtrace(frames, 32), 1); // the backtrace
	_exit(number);
}

SEPARATE void give_up(int number) {
	sink = number;
	abort(); // the handler
}

SEPARATE int dispatch(const char *how) {
	struct order order = {7, "Ada \"L\"", 19.25, 1, -3, BLUE, "A-17", NULL};
	static int calls = 41;
	calls += zero + 1;
	if (!strcmp(how, "assert")) assert(order.quantity == zero); // the assertion
	else if (!strcmp(how, "overflow")) sink = recurse(0);
	else if (!strcmp(how, "jump")) hook(); // the jump
	else if (!strcmp(how, "illegal")) illegal();
	else if (!strcmp(how, "trap")) __builtin_trap();
	else if (!strcmp(how, "forge")) forge();
	else if (!strcmp(how, "divide")) sink = sink / zero;
	else if (!strcmp(how, "constant")) *(volatile char *)order.customer = 0;
	else if (!strcmp(how, "wild")) *(volatile int *)(0x12345678L + zero) = 0;
	else if (!strcmp(how, "kill")) kill(getpid(), SIGSEGV);
	else sink = forward(&order, 40 + zero); // the dispatch
	return calls;
}

int main(int argc, char **argv) {
	if (!strcmp(argv[1], "handler")) signal(SIGSEGV, give_up);
	if (!strcmp(argv[1], "backtrace")) signal(SIGSEGV, print_backtrace);
	sink = dispatch(argv[1]); // main's call
	return argc;
}
