/* A module with a type of its own. Its parameters show offsets as the compiler has them, to compare with what CO-RE finds. */
#include <linux/module.h>
#include <linux/sched.h>

struct specimen {
	struct list_head node;
	struct task_struct *owner;
	unsigned int flags : 3;
	u64 count;
} specimen;

static int task_pid_at = offsetof(struct task_struct, pid);
static int specimen_count_at = offsetof(struct specimen, count);
module_param(task_pid_at, int, 0444);
module_param(specimen_count_at, int, 0444);

MODULE_DESCRIPTION("Has BTF of its own");
MODULE_LICENSE("GPL");
