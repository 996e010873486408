// A program without a C library, so that its core is small and needs no other file. It looks up a coupon that does not exist.
struct coupon {
	const char *code;
	int percent;
};

struct order {
	const char *customer;
	int quantity;
	double price;
};

static const struct coupon coupons[] = {{"SPRING", 10}, {"WINTER", 25}};

static int same(const char *a, const char *b) {
	while (*a && *a == *b) a++, b++;
	return *a == *b;
}

__attribute__((noipa)) static const struct coupon *find_coupon(const char *code) {
	for (int i = 0; i < 2; i++)
		if (same(coupons[i].code, code)) return &coupons[i];
	return 0;
}

static inline double discounted(double sum, const struct coupon *coupon) {
	return sum * (100 - coupon->percent) / 100;
}

__attribute__((noipa)) double total(const struct order *order, const char *code) {
	double sum = order->quantity * order->price;
	if (order->quantity > 100) sum -= order->price;
	return discounted(sum, find_coupon(code));
}

__attribute__((noipa)) int checkout(const char *customer, int quantity) {
	struct order order = {customer, quantity, 19.25};
	return total(&order, "SUMMER") > 100;
}

__asm__(".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip; call main; hlt; .cfi_endproc; .size _start, . - _start");

int main(void) {
	return !checkout("Ada", 7);
}
