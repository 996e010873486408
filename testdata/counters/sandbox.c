// Forks under a seccomp filter that kills the process for any system call that this program does not make.
// With -DLIBRARY it is only the function that installs the filter, and with -DPROGRAM only the rest.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

int confine(void);

#ifndef PROGRAM
int confine(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      ALLOW(clone), ALLOW(set_robust_list), ALLOW(wait4), ALLOW(write), ALLOW(exit_group),
#ifdef LIBRARY
      ALLOW(prctl),
#endif
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return 1;
#ifdef BY_NUMBER
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
#else
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
#endif
}
#endif

#ifndef LIBRARY
volatile long sink;

__attribute__((noinline)) void tick(void) { sink++; }

int main(void) {
  int status;
  if (confine()) return 1;
  if (!fork()) {
    tick();
    _exit(0);
  }
  wait(&status);
  tick();
  _exit(status || write(1, "done\n", 5) != 5);
}
#endif
