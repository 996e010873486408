#include "shared.h"

node head = {.weight = 3};
int calls = 1;
__thread int depth = 2;

static inline int clamp(int value, int limit)
{
	if (value > limit) {
		int excess = report(value - limit);
		return limit + excess;
	}
	return value;
}

__attribute__((noinline)) int total(fixed_node *list, int limit)
{
	int sum = 0;
	for (; list; list = list->next) {
		int part = clamp(list->weight, limit);
		sum += part * report(part) + list->flags.level;
	}
	return sum;
}

int unused_first(enum colour c) { return report(c) * 7 + calls; }

int main(int argc, char **argv) { return total(&head, argc) == 1234 + depth; }
