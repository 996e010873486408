/* The first process of the guest. It prints PASS if the kernel has accepted its own BTF, the module's and a CO-RE object's. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

static void finish(const char *verdict)
{
	printf("\n%s\n", verdict);
	fflush(stdout);
	reboot(RB_AUTOBOOT);
}

static void require(int condition, const char *what)
{
	printf("%s: %s\n", what, condition ? "yes" : strerror(errno));
	if (!condition)
		finish("FAIL");
}

static int parameter(const char *name)
{
	char path[128];
	int value = -1;

	snprintf(path, sizeof path, "/sys/module/specimen/parameters/%s", name);
	FILE *file = fopen(path, "r");
	require(file && fscanf(file, "%d", &value) == 1, path);
	return value;
}

/* Running a program needs networking, which this kernel lacks. Each only returns a constant, so this looks for it in the code. */
static void require_constant(struct bpf_object *object, const char *name, int wanted)
{
	struct bpf_insn code[64] = {0};
	struct bpf_prog_info info = {.xlated_prog_len = sizeof code, .xlated_prog_insns = (unsigned long)code};
	__u32 size = sizeof info;
	int found = -1;

	bpf_obj_get_info_by_fd(bpf_program__fd(bpf_object__find_program_by_name(object, name)), &info, &size);
	for (unsigned i = 0; i < sizeof code / sizeof *code; i++)
		if (BPF_OP(code[i].code) == BPF_MOV && BPF_SRC(code[i].code) == BPF_K && code[i].dst_reg == BPF_REG_0)
			found = code[i].imm;
	printf("%s: %d in the loaded program, %d by the compiler\n", name, found, wanted);
	require(found == wanted, "the same");
}

int __real_bpf_prog_load(enum bpf_prog_type, const char *, const char *, const struct bpf_insn *, size_t,
			 const struct bpf_prog_load_opts *);

/* Before it loads anything, libbpf tries an empty socket filter. Without networking, an empty program of our own type stands in. */
int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license, const struct bpf_insn *code, size_t count,
			 const struct bpf_prog_load_opts *options)
{
	LIBBPF_OPTS(bpf_prog_load_opts, sleepable, .prog_flags = BPF_F_SLEEPABLE);

	if (type == BPF_PROG_TYPE_SOCKET_FILTER)
		return __real_bpf_prog_load(BPF_PROG_TYPE_SYSCALL, name, license, code, count, &sleepable);
	return __real_bpf_prog_load(type, name, license, code, count, options);
}

int main(void)
{
	require(mount("sysfs", "/sys", "sysfs", 0, NULL) == 0, "sysfs is mounted");
	require(syscall(SYS_finit_module, open("/specimen.ko", O_RDONLY), "", 0) == 0, "the module loads");
	require(access("/sys/kernel/btf/specimen", R_OK) == 0, "the kernel has accepted the module's BTF");

	struct bpf_object *object = bpf_object__open_file("/offsets.bpf.o", NULL);
	require(object && bpf_object__load(object) == 0, "the CO-RE object loads");
	require_constant(object, "task_pid_at", parameter("task_pid_at"));
	require_constant(object, "header_pid_at", parameter("task_pid_at"));
	require_constant(object, "specimen_count_at", parameter("specimen_count_at"));
	finish("PASS");
}
