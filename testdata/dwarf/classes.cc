// Compiled twice, with and without MAIN, so that the linker discards duplicates.
namespace shapes {
struct Empty {};
struct Padded {
	Padded() {}
	long wide = 1;
	char narrow = 2;
};
struct Packed {
	[[no_unique_address]] Padded padded;
	[[no_unique_address]] Empty empty;
	char inside = 3;
	static int count;
};
struct Base {
	virtual ~Base() {}
	virtual int area() const { return 1; }
};
template <class T, int N> struct Grid : virtual Base {
	T cells[N] = {};
	int Base::*selector = nullptr;
	int area() const override
	{
		auto twice = [this](int i) { return cells[i] * 2; };
		int sum = 0;
		for (int i = 0; i < N; i++)
			sum += twice(i);
		return sum;
	}
};
namespace {
int hidden(const Base &b) { return b.area(); }
}
} // namespace shapes

int other(int);
#ifdef MAIN
int shapes::Packed::count;
int main(int argc, char **)
{
	shapes::Packed p;
	try {
		return shapes::hidden(shapes::Grid<int, 9>()) + other(argc) + p.inside == 99;
	} catch (int) {
		return 1;
	}
}
#else
int other(int n)
{
	if (n > 5)
		throw n;
	return shapes::hidden(shapes::Grid<int, 9>()) + shapes::hidden(shapes::Grid<short, 40>());
}
#endif
