// Starts as many threads as its argument says, all waiting in one place, and one more that throws an exception which nothing catches.
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <unistd.h>

namespace pool {

std::mutex lock;
std::condition_variable never;
int waiting;

__attribute__((noinline)) void wait_for_work() {
	std::unique_lock<std::mutex> held(lock);
	waiting++;
	never.wait(held, [] { return waiting < 0; });
}

template <class T> struct Parser {
	T limit;
	__attribute__((noinline)) void parse(T value) const {
		if (value > limit) throw std::out_of_range("too large");
	}
};

void work(int count) {
	for (bool ready = false; !ready; usleep(50000)) {
		std::lock_guard<std::mutex> held(lock);
		ready = waiting == count;
	}
	try {
		Parser<long>{-1}.parse(count);
	} catch (const std::exception &) {
		Parser<int>{-2}.parse(count);
	}
}

} // namespace pool

int main(int, char **argv) {
	int count = atoi(argv[1]);
	for (int i = 0; i < count; i++) std::thread(pool::wait_for_work).detach();
	std::thread(pool::work, count).join();
}
