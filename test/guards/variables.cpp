// Locals and globals have guards, and no way out of a frame leaves one behind.
// RUN: %plaincxx %internals -c %S/Inputs/shadow.cpp -o %t.o
// RUN: %plaincxx -DPLAIN -c %s -o %t.plain.o
// RUN: %mvxcxx -O0 -g %s %t.o %t.plain.o -o %t && %t
// RUN: %mvxcxx -O2 -g -fno-pie -no-pie %s %t.o %t.plain.o -o %t && %t
// RUN: %mvxcxx -O2 -flto=thin -fdata-sections -Wl,--gc-sections %s %t.o \
// RUN:   %t.plain.o -o %t && %t
// RUN: llvm-nm -S %t.plain.o %t | grep '0d [DdBb] table'

#include "Inputs/shadow.h"
#include <csetjmp>
#include <pthread.h>

void leaveThrough(void (*Frames)(void (*Leave)()));

#ifdef PLAIN
// Neither end of the jump was built with the flag.
void leaveThrough(void (*Frames)(void (*Leave)())) {
  static jmp_buf Back;
  if (!setjmp(Back))
    Frames([] { longjmp(Back, 1); });
  EXPECT(stack_is_clean());
  try {
    Frames([] { throw 1; });
  } catch (int) {
  }
  EXPECT(stack_is_clean());

  pthread_t Thread;
  pthread_create(
      &Thread, nullptr,
      [](void *Given) -> void * {
        struct Check {
          ~Check() { EXPECT(stack_is_clean()); }
        } AtExit;
        reinterpret_cast<decltype(Frames)>(Given)(
            [] { pthread_exit(nullptr); });
        abort();
      },
      (void *)Frames);
  pthread_join(Thread, nullptr);
}
#else
char table[13] = "table";
static const struct {
  int Numbers[3];
  void (*Call)();
} Constant = {{1, 2, 3}, some_gate};
alignas(64) static long Aligned[5];

[[gnu::noinline]] static void frames(void (*Leave)()) {
  char Name[21];
  alignas(32) int Number;
  EXPECT(guarded(Name, sizeof(Name), "Name"));
  EXPECT(guarded(&Number, sizeof(Number), "Number"));
  for (int I = 0; I < 2; ++I) {
    char Large[9000];
    EXPECT(guarded(Large, sizeof(Large), "Large"));
  }
  Leave();
}

int main() {
  EXPECT(guarded(table, sizeof(table), "table") && table[4] == 'e');
  EXPECT(guarded(&Constant, sizeof(Constant), "Constant"));
  EXPECT(guarded(Aligned, sizeof(Aligned), "Aligned"));
  frames([] {});
  EXPECT(stack_is_clean());
  leaveThrough(frames);
}
#endif
