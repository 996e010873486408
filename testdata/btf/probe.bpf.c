/* Uses each kind of CO-RE relocation on the types of kernel.h. The macros are libbpf's, without its headers. */

#define SEC(name) __attribute__((section(name), used))
#define __ksym __attribute__((section(".ksyms")))
#define __weak __attribute__((weak))
#define field_info __builtin_preserve_field_info
#define field_exists(field) field_info(field, 2)
#define type_info(type, kind) __builtin_preserve_type_info(*(type *)0, kind)
#define enum_info(type, value, kind) __builtin_preserve_enum_value(*(type *)value, kind)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head { struct list_head *prev, *next; };
struct task {
	int pid;
	unsigned __state, flags;
	unsigned long long start_time;
	long weight;
	char comm[16];
	short high;
	unsigned priority : 3;
	int nice : 6;
	struct list_head siblings;
	int parent;
};
struct task___old { long state; };
struct wire { unsigned length; };
struct gone { int field; };
struct irq_info { int line; };
struct widget { struct task *user; };
#pragma clang attribute pop

enum state { STATE_STOPPED = 7, STATE_NEW };

struct {
	int (*type)[1];
	int (*max_entries)[1024];
	int *key;
	struct wire *value;
} seen SEC(".maps");

const volatile int wants_time;
long results[16];

extern struct task *task_acquire(struct task *task) __weak __ksym;

static __attribute__((noinline)) long state_of(struct task *task)
{
	if (field_exists(task->__state))
		return task->__state;
	return ((struct task___old *)task)->state;
}

SEC("fentry/wake_up")
int portable(struct task **arguments)
{
	struct task *task = arguments[0];

	results[0] = task->pid + task->comm[3] + task->high + task->flags + (long)task->siblings.next;
	results[1] = state_of(task);
	results[2] = field_info(task->priority, 0) + field_info(task->priority, 1);
	results[3] = field_info(task->nice, 3) + field_info(task->nice, 4) + field_info(task->nice, 5);
	results[4] = type_info(struct task, 1) + type_info(struct wire, 2) + type_info(struct task, 2);
	results[5] = enum_info(enum state, STATE_STOPPED, 1);
	if (enum_info(enum state, STATE_NEW, 0))
		results[6] = enum_info(enum state, STATE_NEW, 1);
	if (type_info(struct gone, 0))
		results[7] = ((struct gone *)task)->field;
	results[8] = __builtin_btf_type_id(*(struct wire *)0, 1) + ((struct irq_info *)task)->line;
	if (task_acquire)
		task_acquire(task);
	return 0;
}

/* Each of these fails on some kernel. */
#ifdef EXTRA
extern int wake_up(struct task *task, int flags) __ksym;
extern int no_such_kfunc(void) __ksym;
extern const unsigned long long ticks __ksym;
extern const int queue __ksym;
struct irq_info___any { int unused; };

SEC(TARGET)
long extra(struct task **arguments)
{
	struct task *task = arguments[0];

	EXTRA;
	return 0;
}
#endif

char LICENSE[] SEC("license") = "GPL";
