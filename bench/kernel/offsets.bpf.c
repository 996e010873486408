#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* These layouts are wrong on purpose: only CO-RE can give the right offsets. */
struct task_struct___wrong {
	int pid;
	int never_there;
} __attribute__((preserve_access_index));

struct specimen {
	u64 count;
} __attribute__((preserve_access_index));

SEC("syscall")
int task_pid_at(void *context)
{
	if (bpf_core_field_exists(struct task_struct___wrong, never_there))
		return bpf_core_field_offset(struct task_struct___wrong, never_there);
	return bpf_core_field_offset(struct task_struct___wrong, pid);
}

SEC("syscall")
int specimen_count_at(void *context)
{
	return bpf_core_field_offset(struct specimen, count);
}

/* The header's own layout, without relocation. */
SEC("syscall")
int header_pid_at(void *context)
{
	return __builtin_offsetof(struct task_struct, pid);
}

char LICENSE[] SEC("license") = "GPL";
