// Runs a gate: streams its arguments and lines, and commits.

#include "runtime/host/Activation.h"
#include "runtime/host/CodeWords.h"
#include "runtime/host/Faults.h"
#include "runtime/host/HostCalls.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Options.h"
#include "runtime/host/PointerLists.h"
#include "runtime/host/ThreadData.h"

#include <sys/single_threaded.h>

namespace mvx {

constexpr u64 DataStackSize = 4 * ChunkSize;

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): mapped as zeroes.
Activation::Activation()
    : DataStack{toAddress(mapOwn(DataStackSize)), DataStackSize} {
  // It is part of the partition: call-outs get pointers into it.
  for (u64 Chunk = DataStack.Begin; Chunk < DataStack.end(); Chunk += ChunkSize)
    setOwn(Chunk, false);
}

ThreadState Activation::threadState() const {
  return {toAddress(&errno),
          Variants.usesProcesses() ? FloatingPointState::current()
                                   : FloatingPointState{},
          !__libc_single_threaded || hasMappedSharedMemory(), hasMappedFiles()};
}

void Activation::vouchForHost(ListWalk Walk) const {
  refreshModules();
  vouchThreadData();
  walkPointerList(Walk);
}

void Activation::walkPointerList(ListWalk Walk) const {
  if (List)
    List(&Walk, GateWords);
}

void Activation::begin(const Gate &Entered) {
  ++Counted.Gates;
  DeepestCommit = DataStack.end();
  FirstTickNs = 0;
  vouchForHost({});
  Variants.beginGate(Entered);

  const Signature &Words = Entered.Words;
  auto &Enter = Variants.append<EnterRecord>(RecordKind::Enter,
                                             Words.ArgumentWords * WordSize);
  Enter.Thread = threadState();
  Enter.DataStack = DataStack;
  Enter.CodeWords =
      vouchedWords(GateWords, Words.ArgumentWords, Words.PointerArguments);
  Enter.Function = Entered.Function;
  Enter.Undoable = Entered.Recovers;
  Enter.WordCount = Words.ArgumentWords;
  Enter.ResultCount = Words.ResultWords;
  copyWords(payloadOf<u64>(Enter), GateWords, Words.ArgumentWords);
}

void Activation::end() {
  Variants.endGate();
  Results.clear();
  if (DeepestCommit == DataStack.end()) [[likely]]
    return;
  clearMarks({DeepestCommit, DataStack.end() - DeepestCommit});
  constexpr u64 KeptBytes = u64{1} << 20;
  if (DeepestCommit < DataStack.end() - KeptBytes)
    systemCall(SYS_madvise, DataStack.Begin, DataStack.Size - KeptBytes,
               MADV_DONTNEED);
  // The next gate's locals must not show what this one's held.
  u64 Used = std::min(DataStack.end() - DeepestCommit, KeptBytes);
  memset(toPointer<void>(DataStack.end() - Used), 0, Used);
}

void Activation::commit(const Request &Asked) {
  DeepestCommit = std::min(DeepestCommit, Asked.DataStackPointer);
  Committer.judge(Asked.WrittenCount);
  Variants.Undoable = false;
  Heap.zeroFreshLines();
  Committer.apply();
  if (Asked.WrittenCount != 0)
    walkPointerList({.Blamed = &gate()});
  Heap.committed();
}

ResultRecord &Activation::beginResult(u64 WordCount) {
  auto &Result =
      Variants.append<ResultRecord>(RecordKind::Result, WordCount * WordSize);
  Result = {Result,
            threadState(),
            0,
            {},
            {},
            {},
            0,
            static_cast<u8>(WordCount),
            Outcome::Returned,
            Change::Written,
            false};
  return Result;
}

u64 Activation::run(const Gate &Entered, u64 *Words, PointerList Slots,
                    u64 GateFrame) {
  List = Slots;
  GateWords = Words;
  Stack.enter(GateFrame);
  begin(Entered);
  return Entered.Recovers || options().onlyLogs() ? serveAndSurvive(Words)
                                                  : serve(nullptr, Words);
}

/// The variants' writes were never applied, so dropping them undoes the gate.
void Activation::recover(u64 *Words) {
  KeepErrno Errno;
  Variants.reset();
  Heap.undo();
  end();
  if (gate().Words.ResultWords != 0)
    Words[0] = gate().RecoveryWord;
}

u64 Activation::serveAndSurvive(u64 *Words) {
  const Request *Pending = nullptr;
  if (__builtin_setjmp(Variants.Escape) != 0) {
    Committer.clear();
    if (Variants.Escaped == Sequel::Undo) {
      recover(Words);
      return 0;
    }
    Pending = &Variants.goOnAlone();
  }
  u64 Exception = serve(Pending, Words);
  asm volatile(""); // Not a tail call: the jump needs this frame.
  return Exception;
}

[[gnu::noinline]] u64 Activation::serve(const Request *Pending, u64 *Words) {
  const Gate &Entered = gate();
  for (;; Pending = nullptr) {
    const Request &Asked = Pending ? *Pending : Variants.advance();
    switch (Asked.Kind) {
    case RequestKind::Fetch:
    case RequestKind::Blank:
    case RequestKind::Try:
      serveLines(Asked.Address, Asked.Count, Asked.Kind);
      break;
    case RequestKind::Rekey:
      servePoison(Asked.Address, /*Always=*/true);
      break;
    case RequestKind::Tick:
      serveTick();
      break;
    case RequestKind::Pull:
      serveOutput(Asked.Address, Asked.Count);
      break;
    case RequestKind::Forward:
    case RequestKind::Check:
    case RequestKind::Call:
      finishCall(prepareCall(Asked) ? invoke(Invoked) : Outcome::Returned);
      break;
    case RequestKind::Fault: // The meeting reports it.
      Variants.meet();
      break;
    case RequestKind::Commit:
      Variants.meet();
      commit(Asked);
      Variants.resumeAfterCallOut();
      beginResult(0);
      Variants.leaveMeeting();
      break;
    case RequestKind::Return: {
      Variants.meet();
      Variants.agreeOnWords(Entered.Words.PointerResults,
                            Divergence::ResultMismatch);
      commit(Asked);
      copyWords(Words, Asked.Words, Asked.Count);
      end();
      return Asked.Address;
    }
    }
  }
}

void Activation::abandon() {
  // Only at an opaque call-out is each variant sure to be waiting.
  if (!Invoked.Running || Call.Kind != RequestKind::Call)
    Variants.reset();
  Invoked.Running = false;
  Heap.undo();
  Committer.clear();
  end();
}

void Activation::recallFollowers() {
  if (Invoked.Running && Call.Kind == RequestKind::Call)
    Variants.recallFollowers();
}

} // namespace mvx
