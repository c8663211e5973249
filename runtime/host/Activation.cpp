// Runs a gate: streams its arguments and lines, and commits.

#include "runtime/host/Activation.h"
#include "runtime/host/CodeWords.h"
#include "runtime/host/Faults.h"
#include "runtime/host/HostCalls.h"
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
          !__libc_single_threaded || hasMappedSharedMemory()};
}

void Activation::vouchForHost() const {
  refreshModules();
  vouchThreadData();
  walkPointerList(nullptr);
}

void Activation::walkPointerList(const Gate *Blamed) const {
  ListWalk Walk{Blamed};
  if (List)
    List(&Walk, GateWords);
}

void Activation::begin(const Gate &Entered) {
  ++Counted.Gates;
  DeepestCommit = DataStack.end();
  vouchForHost();
  Variants.beginGate(Entered);

  const Signature &Words = Entered.Words;
  auto &Enter = Variants.append<EnterRecord>(RecordKind::Enter,
                                             Words.ArgumentWords * WordSize);
  Enter.Thread = threadState();
  Enter.DataStack = DataStack;
  Enter.CodeWords =
      vouchedWords(GateWords, Words.ArgumentWords, Words.PointerArguments);
  Enter.Function = Entered.Function;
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
}

void Activation::serveLines(u64 Line, u32 Count) {
  Counted.Lines += Count;
  for (; Count != 0; --Count, Line += LineSize) {
    auto &Served = Variants.next<LineRecord>();
    Served.Address = Line;
    if (Heap.isFresh(Line)) {
      Variants.append<AddressRecord>(RecordKind::Zero);
      continue;
    }
    if (Unservable.contains(Line) ||
        (isOwn(Line) && !Stack.isHandlerFrame(Line)) ||
        !tryCopyLine(Served.Bytes, toPointer<void>(Line))) [[unlikely]] {
      Variants.append<AddressRecord>(RecordKind::Absent);
      return;
    }
    Served.CodeCount = 0;
    if (mayHaveMarks({Line, LineSize})) {
      Mark Found[MaxLineMarks];
      for (unsigned I = marksOfLine(Line, Served.Bytes, Found); I-- != 0;)
        if (Found[I].vouched())
          payloadOf<i16>(Served)[Served.CodeCount++] =
              static_cast<i16>(Found[I].Address - Line);
    }
    Variants.append<LineRecord>(RecordKind::Line,
                                Served.CodeCount * sizeof(i16));
  }
}

void Activation::serveOutput(u64 Line, u32 Index) {
  auto &Served = Variants.append<LineRecord>(RecordKind::Line);
  Served.Address = Line;
  Served.CodeCount = 0;
  Results.read(Index, Line, Served.Bytes);
}

void Activation::commit(const Request &Asked) {
  DeepestCommit = std::min(DeepestCommit, Asked.DataStackPointer);
  Committer.run(Asked.WrittenCount);
  if (Asked.WrittenCount != 0)
    walkPointerList(&gate());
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
            0,
            static_cast<u8>(WordCount),
            Outcome::Returned,
            false,
            false};
  return Result;
}

u64 Activation::run(const Gate &Entered, u64 *Words, PointerList Slots,
                    u64 GateFrame) {
  List = Slots;
  GateWords = Words;
  Stack.enter(GateFrame);
  begin(Entered);
  for (;;) {
    const Request &Asked = Variants.advance();
    switch (Asked.Kind) {
    case RequestKind::Fetch:
      serveLines(Asked.Address, Asked.Count);
      break;
    case RequestKind::Pull:
      serveOutput(Asked.Address, Asked.Count);
      break;
    case RequestKind::Forward:
    case RequestKind::Check:
    case RequestKind::Call:
      finishCall(prepareCall(Asked) ? invoke(Invoked) : Outcome::Returned);
      break;
    case RequestKind::Commit:
    case RequestKind::Fault: // The meeting reports it.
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
  Heap.discard();
  end();
}

void Activation::recallFollowers() {
  if (Invoked.Running && Call.Kind == RequestKind::Call)
    Variants.recallFollowers();
}

} // namespace mvx
