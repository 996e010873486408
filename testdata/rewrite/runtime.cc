// Prints what threads, signals and non-local exits did. With an argument it takes paths that training never does.
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <coroutine>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <thread>

#define APART __attribute__((noinline))

static int untrained;
static std::atomic<long> cleanups;
struct Guard {
  long worth;
  ~Guard() { cleanups += worth; }
};

thread_local long own = 5;
thread_local Guard perThread{1000};

APART long choose(long i) {
  switch (i % (untrained ? 9 : 6)) {
    case 0: return own += 3;
    case 1: return own ^= i;
    case 2: throw std::runtime_error("two");
    case 3: return own -= 7;
    case 4: throw i;
    case 5: return own *= 3;
    case 6: std::rethrow_exception(std::make_exception_ptr(1.5));
    case 7: return own >>= 1;
    default: return 0;
  }
}

APART long guarded(long i) {
  Guard g{1};
  try {
    return choose(i) & 0xff;
  } catch (const std::exception &e) {
    return e.what()[1];
  } catch (long n) {
    if (untrained && n & 8) throw;
    return n;
  }
}

static void threads() {
  std::atomic<long> sum;
  auto work = [&] {
    perThread.worth++;
    for (long i = 0; i < 200; i++) try {
        sum += guarded(i);
      } catch (...) {
        sum += 11;
      }
  };
  std::thread a(work), b(work), c(work);
  a.join(), b.join(), c.join();
  printf("threads %ld\n", sum.load());
}

static void cancellation() {
  pthread_t thread;
  pthread_create(&thread, nullptr, [](void *) -> void * {
    Guard g{100};
    if (untrained) pthread_exit(nullptr);
    for (;;) pause();
  }, nullptr);
  if (!untrained) pthread_cancel(thread);
  pthread_join(thread, nullptr);
}

static sigjmp_buf escape;
static int *volatile nowhere;
APART long descend(int depth, bool faults) {
  if (depth == 0 && faults) return *nowhere;
  if (depth == 0) siglongjmp(escape, 2);
  volatile char frame[40] = {};
  return descend(depth - 1, faults) + frame[depth];
}

static volatile int frames;
static void jumps() {
  signal(SIGSEGV, [](int) {
    void *returns[64];
    frames = backtrace(returns, 64);
    siglongjmp(escape, 1);
  });
  volatile int sum = 0;
  for (volatile int i = 0; i < 6; i = i + 1)
    if (int how = sigsetjmp(escape, 1)) sum = sum * 3 + how;
    else descend(i + untrained, i & 1);
  printf("jumps %d frames %d\n", sum, frames > 7);
}

// A timer stops the loop at any instruction, inserted ones too, and the unwinder must get from there to this frame.
static volatile int ticks, lost;
static void *landmark;
APART unsigned long spin(unsigned long x) {
  for (int i = 0; i < 9; i++) x = x & 1 ? x * 3 + 1 : x < 99 ? x + 1234567 : x / 2;
  return x;
}

APART void interruptions() {
  landmark = __builtin_return_address(0);
  signal(SIGALRM, [](int) {
    bool found = false;
    _Unwind_Backtrace([](_Unwind_Context *c, void *found) {
      *(bool *)found |= (void *)_Unwind_GetIP(c) == landmark;
      return _URC_NO_REASON;
    }, &found);
    lost = lost + !found, ticks = ticks + 1;
  });
  for (volatile unsigned long x = 7; ticks < 100;) {
    itimerval once{{}, {0, 200}};
    int before = ticks;
    setitimer(ITIMER_REAL, &once, nullptr);
    while (ticks == before) x = spin(x);
  }
  printf("lost %d\n", lost);
}

static ucontext_t here, there;
static void contexts() {
  static char stack[1 << 16];
  static int turns;
  getcontext(&there);
  there.uc_stack = {stack, 0, sizeof stack}, there.uc_link = &here;
  makecontext(&there, [] { for (int i = 0; i < 3; i++) turns += guarded(i), swapcontext(&there, &here); }, 0);
  for (int i = 0; i < 4; i++) swapcontext(&here, &there);
  printf("contexts %d\n", turns);
}

struct Numbers {
  struct promise_type {
    long value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long v) { return value = v, std::suspend_always{}; }
    void unhandled_exception() { value = -1; }
    void return_void() {}
  };
  std::coroutine_handle<promise_type> handle;
};

APART Numbers numbers() {
  Guard g{10};
  co_yield 1;
  co_yield guarded(2);
  for (int i = 0; i < 3; i++) co_yield i;
  if (untrained) co_yield choose(4);
  co_yield 9;
}

APART double average(int n, ...) {
  va_list list;
  va_start(list, n);
  alignas(64) volatile double aligned = 0;
  auto values = (double *)__builtin_alloca(n * sizeof(double));
  for (int i = 0; i < n; i++) aligned = aligned + (values[i] = va_arg(list, double));
  va_end(list);
  try {
    choose(2);
  } catch (...) {
  }
  return aligned / n + values[n - 1];
}

int main(int argc, char **) {
  untrained = argc > 1;
  threads(), cancellation(), jumps(), interruptions(), contexts();
  auto generator = numbers().handle;
  while (generator.resume(), !generator.done()) printf("%ld ", generator.promise().value);
  generator.destroy();
  int status;
  if (vfork() == 0) _exit(3 + untrained);
  wait(&status);
  printf("average %g child %d cleanups %ld\n", average(3, 1.0, 2.0, 6.0), WEXITSTATUS(status), cleanups.load());
}
