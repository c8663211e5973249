// A variant's life: wait for a gate, run its handler, show the result.

#include "runtime/variant/Stream.h"

namespace mvx {

[[gnu::always_inline]] static void showResult(u32 ResultCount, u64 Exception) {
  Control &Block = control();
  segment().DataStackPointer = Block.DataStack.end();
  segment().Frames = nullptr;
  Block.Pending.Kind = RequestKind::Return;
  Block.Pending.Count = Exception ? 0 : ResultCount;
  Block.Pending.Address = Exception;
  prepareCommit();
  meet();
}

void leaveGate(u64 Exception) {
  showResult(0, Exception);
  nextRecord();
  diverge();
}

extern "C" [[noreturn]] void __mvx_run_gate() {
  Control &Block = control();
  for (;;) {
    const auto &Enter =
        static_cast<const EnterRecord &>(nextRecord(/*InGate=*/false));
    if (Enter.Kind != RecordKind::Enter)
      diverge();
    applyThreadState(Enter.Thread);
    Block.DataStack = Enter.DataStack;
    Block.JumpCount = 0;
    Block.CopyCount = 0;
    Block.Undoable = Enter.Undoable;
    Block.CommittedStackPointer = Enter.DataStack.end();
    segment().DataStackPointer = Enter.DataStack.end();
    segment().DataStackLimit = Enter.DataStack.Begin;
    segment().Exception = 0;
    segment().Frames = nullptr;
    segment().Fuel = TickPeriod;
    dropLines();

    // The handler reads its arguments first and writes its result last, so it
    // can share the words with the call-outs in between.
    u64 *Words = Block.Pending.Words;
    receiveWords(Words, payloadOf<u64>(Enter), Enter.WordCount,
                 Enter.CodeWords);
    u32 ResultCount = Enter.ResultCount;
    toPointer<void(u64 *)>(functionAddress(Enter.Function))(Words);
    showResult(ResultCount, segment().Exception);
  }
}

extern "C" [[clang::preserve_most]] void __mvx_tick() {
  segment().Fuel = TickPeriod;
  control().Pending.Kind = RequestKind::Tick;
  ask();
  if (nextRecord().Kind != RecordKind::Tick)
    diverge();
}

extern "C" int __mvx_can_undo() { return control().Undoable; }

} // namespace mvx
