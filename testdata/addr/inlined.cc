// Calls that are inlined two deep, a lambda, a cold path, and a function that the linker discards.
#define INLINE static inline __attribute__((always_inline))
extern "C" int puts(const char *);
volatile int sink;

namespace deep {
INLINE int leaf(int x) { return x * sink + 3; }
INLINE int middle(int x) { return leaf(x) ^ leaf(x + 1); }
} // namespace deep

__attribute__((noinline)) static int local(int x)
{
	auto twice = [](int y) { return deep::middle(y) * 2; };
	for (int i = 0; i < x; i++)
		sink = twice(i);
	if (sink == 12345) {
		puts("rare");
		__builtin_abort();
	}
	return sink;
}

int discarded(int x) { return deep::middle(x) + deep::middle(sink); }

int main(int argc, char **) { return local(argc) + deep::leaf(argc); }
