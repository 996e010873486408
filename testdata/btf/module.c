#include "kernel.h"

struct widget {
	struct list_head node;
	struct task *user;
	enum state state;
	atomic_t references;
} widget;

int widget_open(struct widget *widget, struct task *task) { return widget->user == task; }
