// Reads through a null pointer, three calls deep. It is built both as a program and as a kernel module: see capture.
struct entry {
	struct entry *next;
	volatile int amount;
};

struct entry *volatile first_entry;
volatile int balance;
int total(void), post(void), open_ledger(void);

static inline __attribute__((always_inline)) int amount_of(struct entry *entry) {
	return entry->amount; // the null pointer
}

__attribute__((__noinline__)) int total(void) {
	return 3 * amount_of(first_entry); // the inlined call
}

__attribute__((__noinline__)) int post(void) {
	balance = total(); // the sum
	return 0;
}

int open_ledger(void) {
	post(); // the posting
	return balance;
}
