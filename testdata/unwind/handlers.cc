// Each kind of action: typed handlers, a catch-all, a cleanup and an exception specification.
struct Local {};
volatile int mode;
struct Guard {
	~Guard() { mode = 0; }
};

extern "C" {
__attribute__((noinline)) void throws()
{
	if (mode)
		throw Local();
}

__attribute__((noinline)) int catches()
{
	try {
		throws();
	} catch (int) {
		return 1;
	} catch (Local &) {
		return 2;
	} catch (...) {
		return 3;
	}
	return 0;
}

__attribute__((noinline)) void promises() throw(int) { throws(); }

__attribute__((noinline)) void cleans()
{
	Guard guard;
	throws();
	if (mode)
		throws();
}
}

int main()
{
	promises();
	cleans();
	return catches();
}
