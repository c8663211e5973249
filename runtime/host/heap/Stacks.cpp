// Learns where each thread's stack is, and drops its guards when any code in
// the process jumps away from frames or switches stacks.

#include "runtime/host/GuardsVariables.h"
#include "runtime/host/heap/Next.h"

#include <sys/resource.h>

using namespace mvx;
using namespace mvx::heap;

namespace {

/// Carries a new thread's arguments, without a call of the allocator.
struct ThreadStart {
  std::atomic<bool> Taken;
  void *(*Routine)(void *);
  void *Argument;
  u64 StackSize;
};

} // namespace

MVX_STATE static ThreadStart ThreadStarts[256] = {};

/// The top of a stack holds more than frames: arguments, or a descriptor.
constexpr u64 TopAllowance = 2 * PageSize;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void *__libc_stack_end;

[[gnu::constructor(0)]] static void adoptMainStack() {
  // The kernel maps nothing this close to the stack, whatever its limit.
  constexpr u64 Reserved = u64{64} << 20;
  rlimit Limit{};
  getrlimit(RLIMIT_STACK, &Limit);
  u64 Top = alignDown(toAddress(__libc_stack_end), WordSize);
  u64 Size = alignDown(std::min<u64>(Limit.rlim_cur, Reserved), WordSize);
  adoptThreadStack({Top - Size, Size});
}

static void *startThread(void *Given) {
  auto &Start = *static_cast<ThreadStart *>(Given);
  void *(*Routine)(void *) = Start.Routine;
  void *Argument = Start.Argument;
  // glibc puts the thread's descriptor at the top of its stack.
  u64 Top = alignDown(pthread_self(), WordSize);
  u64 Size = alignDown(Start.StackSize, WordSize) - TopAllowance;
  Start.Taken = false;
  // The last owner may have been a thread that a fork left behind.
  forgetGuards({Top - Size, Size});
  adoptThreadStack({Top - Size, Size});
  [[clang::musttail]] return Routine(Argument);
}

static u64 stackSizeOf(const pthread_attr_t *Attributes) {
  size_t Size = 0;
  if (Attributes) {
    pthread_attr_getstacksize(Attributes, &Size);
  } else if (pthread_attr_t Default; pthread_attr_init(&Default) == 0) {
    pthread_attr_getstacksize(&Default, &Size);
    pthread_attr_destroy(&Default);
  }
  return Size;
}

int __mvx_heap_pthread_create(pthread_t *Thread,
                              const pthread_attr_t *Attributes,
                              void *(*Routine)(void *),
                              void *Argument) noexcept {
  u64 StackSize = isGuarding() ? stackSizeOf(Attributes) : 0;
  for (ThreadStart &Start : ThreadStarts) {
    if (StackSize <= TopAllowance)
      break;
    if (Start.Taken.exchange(true))
      continue;
    Start.Routine = Routine;
    Start.Argument = Argument;
    Start.StackSize = StackSize;
    int Failure = Next.pthread_create(Thread, Attributes, startThread, &Start);
    if (Failure)
      Start.Taken = false;
    return Failure;
  }
  return next().pthread_create(Thread, Attributes, Routine, Argument);
}
MVX_EXPORT(pthread_create);

#define MVX_JUMP(NAME)                                                         \
  void __mvx_heap_##NAME(jmp_buf Target, int Value) noexcept {                 \
    forgetStackGuards();                                                       \
    next().NAME(Target, Value);                                                \
  }                                                                            \
  MVX_EXPORT(NAME)
MVX_JUMP(longjmp);
MVX_JUMP(_longjmp);
MVX_JUMP(siglongjmp);
MVX_JUMP(__longjmp_chk);

int __mvx_heap_setcontext(const ucontext_t *To) noexcept {
  forgetStackGuards();
  return next().setcontext(To);
}
MVX_EXPORT(setcontext);

/// A coroutine's stack may be part of the thread's, and may never be resumed.
int __mvx_heap_swapcontext(ucontext_t *From, const ucontext_t *To) noexcept {
  forgetStackGuards();
  // A tail call: the context that it saves may be resumed twice.
  return next().swapcontext(From, To);
}
MVX_EXPORT(swapcontext);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
