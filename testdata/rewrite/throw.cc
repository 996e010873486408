#define KEPT __attribute__((noinline))
extern "C" int printf(const char *, ...);
extern "C" void exit(int);
namespace std {
void (*set_terminate(void (*)()) noexcept)();
}

#ifdef PLAIN_TABLES
// With --wrap this is the personality routine. Like D's, it fails on a table that has a base for its landing pads.
extern "C" const unsigned char *_Unwind_GetLanguageSpecificData(void *);
extern "C" int __real___gxx_personality_v0(int, int, long, void *, void *);
extern "C" int __wrap___gxx_personality_v0(int version, int actions, long kind, void *exception, void *context) {
  const unsigned char *table = _Unwind_GetLanguageSpecificData(context);
  if (table && *table != 0xff) exit(3);
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
#endif

static volatile unsigned trail;
KEPT static void note(unsigned n) { trail = trail * 31 + n; }
struct Guard {
  unsigned n;
  ~Guard() { note(n); }
};
struct Base {
  virtual int size() const { return 1; }
  int plain() const { return 3; }
};
struct Derived : Base {
  int size() const override { return 2; }
};

KEPT void raise(int k) {
  Guard g{1};
  switch (k) {
    case 1: throw 1;
    case 2: throw Derived();
    case 3: throw Base();
    case 4: throw "text";
    case 5: throw 2.5;
    case 6: note(60); break;
  }
}

#ifndef SPECIFICATION
#define SPECIFICATION throw(int, Base, const char *, double)
#endif
KEPT void specified(int k) SPECIFICATION {
  Guard g{2};
  raise(k);
}

// With this many arguments, x86-64 pushes some, and the unwinder has to pop them.
KEPT void many(int k, long, long, long, long, long, long g, long h) { note(g + h), specified(k); }

KEPT int inner(int k) {
  Guard g{3};
  try {
    Guard h{4};
    many(k, 1, 2, 3, 4, 5, trail, 7);
    if (__builtin_expect(k == 7, 0)) raise(1);
  } catch (int n) {
    return n + 10;
  } catch (const Derived &d) {
    note(d.size());
    throw;
  }
  return 0;
}

KEPT int outer(int k) {
  for (Guard g{5};; k = 0) try {
    return inner(k);
  } catch (const Base &b) {
    note(b.size());
  } catch (const char *text) {
    return *text;
  } catch (...) {
    return -1;
  }
}

KEPT void sealed(int k) noexcept { raise(k); }

extern "C" int exercise(int (*)()) {
  for (int k = 0; k < 8; k++) printf("%d ", outer(k));
  int (Base::*volatile members[])() const = {&Base::size, &Base::plain};
  Derived d;
  printf("%d %d %u\n", (d.*members[0])() + (d.*members[1])(), members[1] == &Base::plain, trail);
  std::set_terminate([] { printf("terminated\n"), exit(0); });
  try {
    sealed(1);
  } catch (...) {
  }
  return 1;
}
