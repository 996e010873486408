// Names its own frames by the dynamic symbols, and patches the entry of one of its functions.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
static const char return_seven[] = {0xb8, 7, 0, 0, 0, 0xc3};
#else
static const unsigned return_seven[] = {0x528000e0, 0xd65f03c0};
#endif

__attribute__((noipa)) void inner(void) {
	void *frames[3];
	for (int i = 0, n = backtrace(frames, 3); i < n; i++) {
		Dl_info info;
		printf("%s%s", i ? " " : "", dladdr(frames[i], &info) && info.dli_sname ? info.dli_sname : "(none)");
	}
}

__attribute__((noipa)) void outer(void) {
	inner();
	puts("");
}

__attribute__((noipa)) int target(int n) { return n * n + n / 3; }

__attribute__((noipa)) void patch(char *entry) {
	mprotect((void *)((long)entry & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy(entry, return_seven, sizeof return_seven);
	__builtin___clear_cache(entry, entry + sizeof return_seven);
}

int (*volatile pointer)(int) = target;

int main(void) {
	outer();
	target(1);
	patch((char *)pointer);
	printf("patched: %d %d\n", target(5), pointer(5));
}
