// What C can declare, and the orders that may and may not be suggested.
typedef unsigned char byte;
enum colour { red };

struct spelled {
	const char *const names[2];
	int (*rows)[4];
	void (*(*handlers[2])(int, ...))(void);
	volatile struct spelled *restrict next;
	enum colour colour;
	_Atomic int count;
	short grid[2][3];
	union {
		struct {
			byte low;
			int high;
		} halves[2];
		char raw[60];
	};
	float __attribute__((vector_size(16))) lanes;
	byte rest[];
} spelled;

typedef struct {
	unsigned a : 3, : 2, b : 7;
	char c;
	unsigned long long d : 41;
} flags;
flags some_flags;

struct __attribute__((packed)) wire {
	char kind;
	long long value;
	unsigned across : 31, more : 9;
} wire;

struct loose {
	char a;
	long long b;
	unsigned c : 1, d : 2;
	long long e;
	short f;
	char tail[];
} loose;

struct header {
	char kind;
};
struct keeps_header {
	struct header header;
	long long a;
	char b;
	long long c;
	char d;
} keeps_header;

struct apart {
	char a;
	long long b __attribute__((aligned(64)));
	char c;
} apart;

struct marked {
	char a;
	long long b;
	char start[0];
	char c;
} marked;

struct reserved {
	char a;
	long long : 64;
	long long b;
	char c;
} reserved;
