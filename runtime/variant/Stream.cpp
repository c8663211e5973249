// Reads the stream of records, and stops a variant that cannot follow it.

#include "runtime/variant/Variant.h"

extern "C" [[gnu::visibility("hidden")]] void __mvx_start();

namespace mvx {

static const Record &awaitRecord() {
  Control &Block = control();
  for (;;) {
    u64 Available = Block.End - Block.Next;
    const auto *Head = reinterpret_cast<const Record *>(Block.Next);
    if (Available >= sizeof(Record) && Available >= Head->Size) [[likely]]
      return *Head;
    yield(Yield::Starved);
  }
}

const Record &nextRecord() {
  const Record &Head = awaitRecord();
  if (Head.Kind == RecordKind::Enter) [[unlikely]] {
    // The call-out never came back: the host jumped out of the gate.
    Context Abandoned;
    Context Top{toAddress(&control()), 0, toAddress(&__mvx_start)};
    switchContext(Abandoned, Top);
  }
  control().Next += Head.Size;
  return Head;
}

const EnterRecord &nextGate() {
  const Record &Head = awaitRecord();
  if (Head.Kind != RecordKind::Enter)
    diverge();
  control().Next += Head.Size;
  return static_cast<const EnterRecord &>(Head);
}

void meet() {
  if (!isLeader() && nextRecord().Kind != RecordKind::Meet)
    diverge();
  yield(Yield::Asking);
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

void applyThreadState(const ThreadState &Thread) {
  control().Thread = Thread;
  // On the host's thread they are right already.
  ThreadState Own = currentFloatingPointState();
  if (Own.SseControl != Thread.SseControl)
    asm volatile("ldmxcsr %0" : : "m"(Thread.SseControl));
  if (Own.X87Control != Thread.X87Control)
    asm volatile("fldcw %0" : : "m"(Thread.X87Control));
}

void receiveWords(u64 *To, const u64 *From, u64 Count, u64 CodeWords) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (u64 I = 0; I < Count; ++I, CodeWords >>= 1)
    To[I] = From[I] ^ (CodeWords & 1 ? __mvx_mask : 0);
}

} // namespace mvx

/// Distributions build the compiler's builtins with the stack protector.
extern "C" [[noreturn]] void __stack_chk_fail() {
  mvx::fault(mvx::FaultKind::Trap);
}

extern "C" [[noreturn]] void __mvx_fault(mvx::FaultKind Kind) {
  mvx::fault(Kind);
}
