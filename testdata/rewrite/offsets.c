// A fault fix-up table whose entries are a pointer to a function and two 16-bit offsets in it.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

long probe(long *address, int reads);
__asm__(".text; .globl probe; .type probe, @function\n"
        "probe: .cfi_startproc; xor %eax, %eax; test %esi, %esi; jne 3f; add $5, %rax; add $5, %rax; ret\n"
        "3: nop; 1: mov (%rdi), %rax; 2: ret; .cfi_endproc; .size probe, . - probe\n"
        ".section .data.rel.ro; .balign 8; fixups: .quad probe; .short 1b - probe, 2b - probe, 0, 0; .text");

extern const struct { char *function; unsigned short fault, resume; } fixups[];
volatile int fixup_count = 1;

static void recover(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  for (int i = 0; i < fixup_count; i++) {
    if (registers[REG_RIP] == (long)fixups[i].function + fixups[i].fault) {
      registers[REG_RIP] = (long)fixups[i].function + fixups[i].resume;
      registers[REG_RAX] = -1;
      return;
    }
  }
  _exit(1);
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, 0);
  long one = 1, sum = 0;
  for (int i = 0; i < 100; i++) sum += probe(&one, 1);
  printf("%ld %ld\n", sum, probe(0, 1));
}
