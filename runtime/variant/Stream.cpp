// What seldom happens on the stream: a variant stops, or starts over.

#include "runtime/variant/Stream.h"

extern "C" [[gnu::visibility("hidden")]] void __mvx_start();

namespace mvx {

void abandonGate() {
  Context Abandoned;
  Context Top{toAddress(&control()), 0, toAddress(&__mvx_start)};
  switchContext(Abandoned, Top);
  __builtin_unreachable();
}

[[noreturn]] static void stop() {
  for (;;)
    yield(Yield::Asking);
}

void diverge() {
  control().Pending.Diverged = true;
  stop();
}

void fault(FaultKind Kind) {
  Request &Pending = control().Pending;
  Pending.Kind = RequestKind::Fault;
  Pending.Count = static_cast<u32>(Kind);
  stop();
}

void applyFloatingPointState(FloatingPointState Wanted) {
  FloatingPointState Own = FloatingPointState::current();
  if (Own.Sse != Wanted.Sse)
    asm volatile("ldmxcsr %0" : : "m"(Wanted.Sse));
  if (Own.X87 != Wanted.X87)
    asm volatile("fldcw %0" : : "m"(Wanted.X87));
}

} // namespace mvx

/// Distributions build the compiler's builtins with the stack protector.
extern "C" [[noreturn]] void __stack_chk_fail() {
  mvx::fault(mvx::FaultKind::Trap);
}

extern "C" [[noreturn]] void __mvx_fault(mvx::FaultKind Kind) {
  mvx::fault(Kind);
}
