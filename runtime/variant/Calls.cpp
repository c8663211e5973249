// A variant's side of call-outs, and of calls through pointers.

#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Format.h"
#include "runtime/variant/Stream.h"

extern "C" [[noreturn, gnu::visibility("hidden")]] void
__mvx_resume_jump(const mvx::u64 *Registers, mvx::u64 Value);

namespace mvx {
namespace {

struct Call {
  u32 Site;
  u16 Row;
  u64 Target;
  u64 *Words; ///< The arguments, then the result.
  u32 Count;
  u64 Caller;
};

void post(RequestKind Kind, const Call &Made) {
  Request &Pending = control().Pending;
  Pending.Kind = Kind;
  Pending.Site = Made.Site;
  Pending.Row = Made.Row;
  Pending.Address = Made.Target;
  Pending.Count = Made.Count;
  copyWords(Pending.Words, Made.Words, Made.Count);
}

/// Lists the bytes that a checked call reads. Returns false if they cannot be
/// told, which makes the call opaque.
bool listInputs(const Call &Made) {
  Request &Pending = control().Pending;
  u64 Count = 0;
  auto Add = [&](u64 Word, u64 Size) {
    Range Bytes{Made.Words[Word], Size};
    if (Bytes.Begin == 0 || Size == 0 || ++Count > MaxInputs)
      return;
    hold(Bytes, Access::Read, 0);
    Pending.Inputs[Count - 1] = {Bytes, Word};
  };
  auto AddString = [&](u64 Word, u64 Limit) {
    if (Made.Words[Word] == 0)
      return;
    u64 Size = findByte(Made.Words[Word], 0, Limit);
    Add(Word, Size < Limit ? Size + 1 : Size);
  };

  for (u32 I = 0; I < MaxParameters && I < Made.Count; ++I) {
    const Parameter &Each = callOut(Made.Row).Parameters[I];
    if (Each.How == Parameter::In)
      Add(I, Each.Size.of(Made.Words));
    if (Each.How == Parameter::String || Each.How == Parameter::Format)
      AddString(I, ~u64{0});
    if (Each.How != Parameter::Format)
      continue;
    // Fetching can move the window under the text, so fetch afterwards.
    u64 Strings[MaxInputs][2];
    u64 Found = 0;
    if (Made.Words[I] == 0 ||
        !visitFormatStrings(reinterpret_cast<char *>(window(Made.Words[I])),
                            Made.Words, I + 1, Made.Count,
                            [&](u64 Word, u64 Limit) {
                              Strings[Found % MaxInputs][0] = Word;
                              Strings[Found++ % MaxInputs][1] = Limit;
                            }) ||
        Found > MaxInputs)
      return false;
    for (u64 J = 0; J < Found; ++J)
      AddString(Strings[J][0], Strings[J][1]);
  }
  Pending.InputCount = Count;
  return Count <= MaxInputs;
}

[[gnu::always_inline]] void forward(const Call &Made) {
  post(RequestKind::Forward, Made);
  ask();
  const auto &Echo = static_cast<const EchoRecord &>(nextRecord());
  if (Echo.Kind != RecordKind::Echo || Echo.Site != Made.Site ||
      Echo.Target != Made.Target)
    diverge();
  for (u32 I = 0; I < Made.Count; ++I)
    if (payloadOf<u64>(Echo)[I] != Made.Words[I])
      diverge();
}

[[gnu::always_inline]] const ResultRecord &receiveResult() {
  const Record &Head = nextRecord();
  if (Head.Kind != RecordKind::Result)
    diverge();
  return static_cast<const ResultRecord &>(Head);
}

/// Shows the pending request and the written lines, then starts afresh.
[[gnu::always_inline]] const ResultRecord &commit() {
  const FrameRecord *Frames = segment().Frames;
  prepareCommit();
  meet();
  const ResultRecord &Result = receiveResult();
  // The variant may have been given another segment while it waited.
  Control &Block = control();
  segment().DataStackPointer = Block.CommittedStackPointer;
  segment().DataStackLimit = Block.DataStack.Begin;
  segment().Exception = 0;
  segment().Frames = Frames;
  segment().Fuel = TickPeriod;
  Block.Undoable = false;
  applyThreadState(Result.Thread);
  dropLines();
  return Result;
}

[[gnu::noinline]] void commitOnly() {
  control().Pending.Kind = RequestKind::Commit;
  commit();
}

[[noreturn]] void jump(u64 Token, u64 Value) {
  Control &Block = control();
  if (Token >= Block.JumpCount)
    fault(FaultKind::Trap);
  const JumpPoint &Point = Block.Jumps[Token];
  segment().DataStackPointer = Point.DataStackPointer;
  segment().Frames = Point.Frames;
  __mvx_resume_jump(Point.Registers, Value);
}

void finish(const Call &Made, const ResultRecord &Received) {
  const u64 *Words = payloadOf<u64>(Received);
  if (Received.How == Outcome::Jumped)
    jump(Words[1], Words[0]);
  u64 Exception = Received.How == Outcome::Thrown ? Words[0] : 0;
  if (!Exception)
    receiveWords(Made.Words, Words, Received.WordCount, Received.CodeWords);

  const ResultRecord Result = Received; // The next record replaces it.
  if (Result.Rekeyed.Size != 0)
    rekeyLines(Result.Rekeyed);
  if (Result.ChangedHow == Change::Zeroed)
    zeroLines(Result.Changed);
  else if (Result.ChangedHow == Change::Reused)
    __mvx_local_memset(Result.Changed.Begin, 0, Result.Changed.Size);
  else if (Result.Changed.Size != 0)
    reloadLines(Result.Changed);
  for (u32 I = 0; I < MaxOutputs; ++I)
    if (Result.Outputs[I].Size != 0)
      pullOutput(Result.Outputs[I], I, Made.Caller);
  if (Result.Errno != 0) {
    u64 Errno = control().Thread.ErrnoAddress;
    hold({Errno, sizeof(i32)}, Access::Write, Made.Caller);
    inSegment<i32>(Errno ^ WindowFlip) = Result.Errno;
  }
  if (Result.CommitNext)
    commitOnly();

  if (Exception && !__mvx_has_landing_pads)
    leaveGate(Exception);
  segment().Exception = Exception;
}

[[gnu::always_inline]] void run(const Call &Made) {
  CallClass Class = callOut(Made.Row).Class;
  Role Does = callOut(Made.Row).Does;
  if ((Does == Role::Signals && control().Thread.SharesMemory) ||
      (Does == Role::UsesFile && control().Thread.MapsFiles))
    Class = CallClass::Opaque;
  if (Class == CallClass::Forwarded) {
    forward(Made);
    finish(Made, receiveResult());
  } else if (Class == CallClass::Checked && listInputs(Made)) {
    post(RequestKind::Check, Made);
    meet();
    finish(Made, receiveResult());
  } else {
    post(RequestKind::Call, Made);
    finish(Made, commit());
  }
}

/// Finds a number for a setjmp that is the same in every variant. Each frame
/// that calls setjmp has its own data stack pointer.
u64 addJumpPoint(const u64 *Registers, u64 Buffer) {
  Control &Block = control();
  constexpr unsigned ReturnAddress = 7;
  u64 Top = segment().DataStackPointer;
  while (Block.JumpCount != 0 &&
         Block.Jumps[Block.JumpCount - 1].DataStackPointer < Top)
    --Block.JumpCount;
  // Buffers that one call has filled may share a point: what has changed since
  // a setjmp is indeterminate after the jump.
  bool Crowded = Block.JumpCount > MaxJumpPoints / 2;
  u64 Token = Block.JumpCount;
  for (u64 I = Token; Token == Block.JumpCount && I-- != 0 &&
                      Block.Jumps[I].DataStackPointer == Top;)
    if ((Block.Jumps[I].Buffer == Buffer || Crowded) &&
        Block.Jumps[I].Registers[ReturnAddress] == Registers[ReturnAddress])
      Token = I;
  if (Token == MaxJumpPoints)
    fault(FaultKind::StackOverflow);
  if (Token == Block.JumpCount)
    ++Block.JumpCount;
  JumpPoint &Point = Block.Jumps[Token];
  moveBytes(Point.Registers, Registers, sizeof(Point.Registers));
  Point.Buffer = Buffer;
  Point.DataStackPointer = Top;
  Point.Frames = segment().Frames;
  return Token;
}

} // namespace

/// \p Target is encoded, like any code pointer.
extern "C" [[gnu::noinline]] void __mvx_call(u32 Site, u32 Row, u64 Target,
                                             u64 *Words, u32 Count) {
  run({Site, static_cast<u16>(Row), Target ^ __mvx_mask, Words, Count,
       MVX_CALLER});
}

/// Has the host run an instruction.
extern "C" void __mvx_operate(u32 Site, u32 Row, u64 *Words, u32 Count) {
  __mvx_call(Site, Row, /*Target=*/__mvx_mask, Words, Count);
}

/// Even the first return arrives as a jump.
extern "C" void __mvx_call_setjump(u32 Site, u32 Row, u64 Target, u64 *Words,
                                   u32 Count, const u64 *Registers) {
  control().Pending.JumpToken = addJumpPoint(Registers, Words[0]);
  __mvx_call(Site, Row, Target, Words, Count);
}

extern "C" void __mvx_commit() { commitOnly(); }

/// Comes before a volatile load, which is then an ordinary one.
extern "C" void __mvx_refresh(u64 Address, u64 Size) {
  if (mayBeStale({Address, Size}))
    commitOnly();
}

struct Routed {
  u64 Function; ///< This variant's copy, or 0 for a call-out.
  u64 Row;
};

extern "C" Routed __mvx_route(u64 Target) {
  Target ^= __mvx_mask;
  auto &Header = inSegment<Tables>(sizeof(Segment));
  u64 Routes = sizeof(Segment) + sizeof(Tables) + Header.ImportCount * WordSize;
  for (u64 Slot = routeHash(Target);; ++Slot) {
    auto &Each =
        inSegment<Route>(Routes + (Slot & Header.RouteMask) * sizeof(Route));
    if (Each.Address == 0)
      return {0, OpaqueRow};
    if (Each.Address == Target)
      return {Each.Function == Route::NoFunction
                  ? 0
                  : functionAddress(Each.Function),
              Each.Row};
  }
}

} // namespace mvx
