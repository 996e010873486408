/* The types of a make-believe kernel. With -DOLD they are those of an earlier release. */

#if __has_attribute(btf_type_tag)
#define __user __attribute__((btf_type_tag("user")))
#define __rcu __attribute__((btf_type_tag("rcu")))
#define __tagged(text) __attribute__((btf_decl_tag(text)))
#else
#define __user
#define __rcu
#define __tagged(text)
#endif

#define __percpu_data __attribute__((section(".data..percpu"), used))

typedef unsigned int u32;
typedef unsigned long long u64;
typedef struct { int counter; } atomic_t;

struct list_head { struct list_head *next, *prev; };

enum state {
#ifndef OLD
	STATE_NEW,
#endif
	STATE_RUNNING, STATE_STOPPED, STATE_BAD = -1
};
enum wide { WIDE = 1ULL << 40 };
enum __attribute__((packed)) narrow { NARROW = 200 };

struct never_defined;
struct private_data;

struct task {
#ifdef OLD
	long state;
	int weight;
	unsigned short flags;
#else
	u32 __state;
	u64 start_time;
	long weight;
	u32 flags;
#endif
	int pid __tagged("identity");
	unsigned frozen : 1, priority : 7;
	signed nice : 6;
	enum narrow narrow;
	char comm[16];
	union {
		struct { short low, high; };
		atomic_t usage;
	};
	struct list_head siblings;
	struct task __rcu *parent;
	const volatile char __user *restrict arguments;
	struct never_defined *unknown;
	struct private_data *private;
	int (*handlers[2])(struct task *, const char *, ...);
	double load;
	_Bool is_idle;
	enum state last;
	enum wide mask;
	long grid[2][3] __attribute__((aligned(64)));
	char tail[];
} __tagged("scheduled");

struct __attribute__((packed)) wire { char kind; u32 length; unsigned check : 12; };
union padded { char byte; } __attribute__((aligned(32)));
