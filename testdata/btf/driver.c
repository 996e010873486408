#include "kernel.h"

struct irq_info { const char *name; long count; };
struct device { struct irq_info *irq; } second_device;
struct irq_info second_irq;

/* kernel.c only declares it. Both units still have one struct task. */
struct private_data { struct task *owner; } private_data;

int arch_setup(int cpus) { return cpus; }
__attribute__((noinline, used)) static long probe(struct irq_info *irq, int retries) { return irq->count + retries; }
