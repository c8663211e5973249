// A variant's side of the stream. Whatever yields is inlined: a return after a
// switch would be mispredicted.

#ifndef MVX_RUNTIME_VARIANT_STREAM_H
#define MVX_RUNTIME_VARIANT_STREAM_H

#include "runtime/variant/Variant.h"

namespace mvx {

/// Stops, because the stream does not answer the pending request.
[[noreturn]] void diverge();
[[noreturn]] void fault(FaultKind Kind);
/// Starts over, because the host has jumped out of the gate.
[[noreturn]] void abandonGate();

[[gnu::always_inline]] inline void yield(Yield Why) {
  Control &Block = control();
  Block.Why = Why;
  switchContext(Block.Variant, Block.Carrier);
}

/// Passes on the pending request, whose answer a follower will just find.
[[gnu::always_inline]] inline void ask() {
  if (isLeader())
    yield(Yield::Asking);
}

/// Consumes a record, which stays valid until the variant next yields.
[[gnu::always_inline]] inline const Record &nextRecord(bool InGate = true) {
  Control &Block = control();
  for (;;) {
    u64 Available = Block.End - Block.Next;
    const auto *Head = reinterpret_cast<const Record *>(Block.Next);
    if (Available >= sizeof(Record) && Available >= Head->Size) [[likely]] {
      if (InGate && Head->Kind == RecordKind::Enter) [[unlikely]]
        abandonGate();
      Block.Next += Head->Size;
      return *Head;
    }
    yield(Yield::Starved);
  }
}

/// Shows the pending request at a meeting of all variants.
[[gnu::always_inline]] inline void meet() {
  if (!isLeader() && nextRecord().Kind != RecordKind::Meet)
    diverge();
  yield(Yield::Asking);
}

void applyFloatingPointState(FloatingPointState Wanted);

inline void applyThreadState(const ThreadState &Thread) {
  control().Thread = Thread;
  if (Thread.Arithmetic.Given && !isLeader())
    applyFloatingPointState(Thread.Arithmetic);
}

/// Copies words that arrived in a record, and encodes the code pointers.
inline void receiveWords(u64 *To, const u64 *From, u64 Count, u64 CodeWords) {
  copyWords(To, From, Count);
  for (; CodeWords != 0; CodeWords &= CodeWords - 1)
    To[__builtin_ctzll(CodeWords)] ^= __mvx_mask;
}

} // namespace mvx

#endif
