#include "kernel.h"

/* driver.c has another struct of this name, and so another struct device. */
struct irq_info { int line; };
struct device { struct irq_info *irq; } first_device;
struct irq_info first_irq;

struct task init_task;
struct wire wire;
union padded padded;
__percpu_data u64 ticks __tagged("counter") = 1;
__percpu_data static struct list_head queue = {&queue};

typedef void (*btf_trace_task_exit)(void *, struct task *);
btf_trace_task_exit exit_tracer;

__tagged("exported") int wake_up(struct task *task __tagged("trusted"), int flags) { return task->pid + flags; }

/* driver.c overrides this one, and has a probe of its own with another prototype. */
__attribute__((weak)) int arch_setup(int unused) { return 0; }
__attribute__((noinline, used)) static int probe(struct device *device) { return device->irq->line; }

/* gcc removes the first parameter, and the second then arrives in its register. */
__attribute__((noinline)) static int scale(int unused, int value) { return value * init_task.pid; }
int rescale(int value) { return scale(value, value + 1) + scale(value, 3); }

int count_locals(void)
{
	volatile struct list_head { char shadow; } local = {1};
	return local.shadow;
}

#ifndef OLD
struct task *task_acquire(struct task *task) { return task; }
void *arena_alloc(void *near, u32 pages) { return (char *)near + pages; }

/* What BTF_KFUNCS_START and BTF_ID_FLAGS make: a count and flags, then an ID and flags for each function. */
asm(".pushsection .BTF_ids, \"a\"\n"
    "__BTF_ID__set8__kfuncs: .long 0, 1\n"
    "__BTF_ID__func__task_acquire__1: .long 0, 1 << 12\n"
    "__BTF_ID__func__arena_alloc__2: .long 0, 3 << 13\n"
    ".size __BTF_ID__set8__kfuncs, . - __BTF_ID__set8__kfuncs\n"
    "__BTF_ID__func__wake_up__3: .long 0\n"
    ".popsection");
#endif
