// A signal handler steps over a trap, as one that implements warnings does.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#ifdef __x86_64__
#define TRAP "ud2"
#define STEP(context) (context)->uc_mcontext.gregs[REG_RIP] += 2
#else
#define TRAP "udf #7"
#define STEP(context) (context)->uc_mcontext.pc += 4
#endif

static volatile int warnings;

static void step(int signal, siginfo_t *info, void *context) {
	STEP((ucontext_t *)context);
	warnings++;
}

__attribute__((noinline)) int warn(int k) {
	if (k & 1) __asm__ volatile(TRAP);
	return k * 3 + 1;
}

int main(void) {
	int sum = 0;
	sigaction(SIGILL, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
	for (int i = 0; i < 10; i++) sum += warn(i);
	printf("%d %d\n", sum, warnings);
}
