// Names in scopes, and what C++ adds to a layout.
namespace outer {
template <class T, int N> struct Box {
	struct Item {
		T value;
	};
	Item items[N];
	static int made;
};
using Pair = Box<char, 2>;
} // namespace outer

struct Owner {
	~Owner() {}
	char c;
};
struct Wide {
	~Wide() {}
	long l;
};

// The two members that are destroyed must keep their order.
struct Ordered {
	Owner first;
	Wide second;
	char flag;
};

struct Interface {
	virtual void run() {}
};
// Its key function is elsewhere, so compilers only declare it here.
struct Elsewhere {
	virtual void key();
	long data;
};

class Widget : public virtual Interface {
	int &reference;
	int Widget::*field;
	int (Widget::*method)(char);
	decltype(nullptr) nothing;
	outer::Pair pair;

public:
	Widget(int &r) : reference(r) {}
};

struct Holder {
	Elsewhere held;
	char after;
};

int number;
Widget widget(number);
Ordered ordered;
char peek(Holder *h) { return h->after; }
