// Places the followers, feeds them, and holds meetings.

#include "runtime/host/Team.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"
#include "runtime/host/Options.h"

#include <sched.h>

namespace mvx {

/// Followers on the thread trail by no more than fits in the cache.
constexpr u64 ShortStream = u64{16} << 10;
/// How often a leader that is still alone is asked how long it has taken.
constexpr u64 ReviewStep = u64{8} << 10;

// In ticks of the time-stamp counter, which has a few to the nanosecond.
/// Worth starting processes for, in the middle of a gate.
constexpr u64 LongGateTicks = u64{1} << 22;
/// Between meetings: worth waking a process for.
constexpr u64 LongStretchTicks = u64{1} << 18;

MVX_STATE static bool HasSpareProcessor;

/// For each gate, by hash: how many more of its recent calls were long than
/// short. Any thread writes it; it is only a hint.
MVX_STATE static std::atomic<u8> LongCalls[1024];
constexpr u8 MostLongCalls = 4;

static std::atomic<u8> &longCallsOf(const Gate &Entered) {
  return LongCalls[toAddress(&Entered) / WordSize % std::size(LongCalls)];
}

void surveyProcessors() {
  cpu_set_t Allowed{};
  HasSpareProcessor =
      systemCall(SYS_sched_getaffinity, 0, sizeof(Allowed), &Allowed) < 0 ||
      CPU_COUNT(&Allowed) > 1;
}

void Team::bind(const Module &Described) {
  Count = options().Variants;
  for (unsigned I = 0; I < Count; ++I)
    Members[I].bind(Described, I);
}

void Team::reset() {
  for (unsigned I = 0; I < Count; ++I)
    Members[I].reset();
}

void Team::placeOnThread(bool MayMove) {
  Movable = MayMove;
  FeedAt = MayMove ? ReviewStep : ~u64{0};
  RecycleAt = MayMove ? LongStream : ShortStream;
}

void Team::moveToProcesses(bool Required) {
  placeOnThread(/*MayMove=*/false);
  if (std::ranges::all_of(
          followers(),
          [&](Variant &Each) { return Each.moveToProcess(Required); }) &&
      HasSpareProcessor)
    FeedAt = 0;
}

/// In the middle of a gate, all of whose records are still in the stream.
void Team::handOver() {
  reinterpret_cast<EnterRecord *>(Stream)->Thread.Arithmetic =
      FloatingPointState::current();
  moveToProcesses(/*Required=*/false);
}

void Team::beginGate(const Gate &Running) {
  Entered = &Running;
  Count = options().Variants;
  Undoable = Running.Recovers;
  Base = Written = LeaderRead = FollowersRead = 0;
  Recalled = false;
  Placement Where = options().placement();
  placeOnThread(HasSpareProcessor && Where == Placement::Auto);
  u8 Long = longCallsOf(Running).load(std::memory_order_relaxed);
  // One call in 16, in no rhythm that a program would share.
  Timed = Movable && (Long != 0 || Calls++ * 0x9e3779b97f4a7c15 >> 60 == 0);
  if (Where == Placement::Process || (Movable && Long > MostLongCalls / 2))
    moveToProcesses(/*Required=*/Where == Placement::Process);
  Meetings = LeaderTicks = 0;
  leaveMeeting();
}

void Team::endGate() {
  for (unsigned I = 0; I < Count; ++I)
    Members[I].endGate();
  if (!Timed)
    return;
  std::atomic<u8> &Record = longCallsOf(*Entered);
  u8 Long = Record.load(std::memory_order_relaxed);
  int Step = LeaderTicks > Meetings * LongStretchTicks ? 1 : -1;
  if (Long + Step >= 0 && Long + Step <= MostLongCalls)
    Record.store(Long + Step, std::memory_order_relaxed);
}

void Team::feedFollowers() {
  if (Movable) {
    FeedAt = Written + ReviewStep;
    if (!std::exchange(Timed, true))
      leaveMeeting();
    else if (__builtin_ia32_rdtsc() - StretchStart > LongGateTicks)
      handOver();
    if (Movable)
      return;
  }
  u64 Unread = std::exchange(FollowersRead, Written);
  for (unsigned I = 1; I < Count; ++I)
    if (!Members[I].feed(Stream + Unread, Stream + Written, Base))
      reportStray(I);
}

void Team::recycle() {
  if (Movable)
    handOver();
  feedFollowers();
  Written = LeaderRead = FollowersRead = 0;
}

static bool asksTheSame(const Request &Leader, const Request &Follower) {
  if (Follower.Diverged || Follower.Kind != Leader.Kind ||
      (commits(Leader.Kind) && Follower.WrittenCount != Leader.WrittenCount))
    return false;
  if (Leader.Kind == RequestKind::Commit)
    return true;
  return Follower.Count == Leader.Count && Follower.Address == Leader.Address &&
         (Leader.Kind == RequestKind::Return ||
          (Follower.Site == Leader.Site && Follower.Row == Leader.Row));
}

/// After any other fault, the plain code would have gone on.
static bool hasCrashed(const Request &Leader) {
  return Leader.Kind == RequestKind::Fault &&
         static_cast<FaultKind>(Leader.Count) != FaultKind::Guard;
}

void Team::meet() {
  if (Timed) {
    LeaderTicks += __builtin_ia32_rdtsc() - StretchStart;
    ++Meetings;
  }
  if (Movable)
    placeOnThread(/*MayMove=*/false);
  Met = true;
  append<Record>(RecordKind::Meet);
  for (Variant &Each : followers())
    Each.feed(Stream + FollowersRead, Stream + Written, Base);
  Written = LeaderRead = FollowersRead = 0;

  const Request &Leader = Members[0].asked();
  for (unsigned I = 1; I < Count; ++I)
    Members[I].await();
  for (unsigned I = 1; I < Count; ++I)
    if (Leader.Kind == RequestKind::Fault ||
        !asksTheSame(Leader, Members[I].asked()))
      hasCrashed(Leader) ? fail(diagnose(I)) : report(diagnose(I));
  if (hasCrashed(Leader))
    fail(faultOf(0));
}

/// Bit N: byte N differs from the leader's as that byte of a code pointer does.
/// Nothing if it differs in another way.
static std::optional<u8> encodedBytes(u64 Difference, u64 Mask) {
  u8 Bits = 0;
  for (unsigned Byte = 0; Difference != 0;
       ++Byte, Difference >>= 8, Mask >>= 8) {
    if ((Difference & 0xff) == 0)
      continue;
    if ((Difference & 0xff) != (Mask & 0xff))
      return std::nullopt;
    Bits |= 1 << Byte;
  }
  return Bits;
}

Team::Agreement Team::agreeOnWords(u64 Pointers, Divergence Otherwise) {
  constexpr u8 Whole = (1 << CodePointerBytes) - 1;
  const Request &Leader = Members[0].asked();
  Agreement Agreed;
  for (u64 I = 0; I < Leader.Count && !isAlone(); ++I, Pointers >>= 1) {
    u64 Word = Leader.Words[I];
    auto EncodedIn = [&](unsigned V) {
      return encodedBytes(Members[V].asked().Words[I] ^ Word, CodeMasks[V]);
    };
    // A union or padding may hold what is left of a pointer, above a new value.
    std::optional<u8> Encoded = EncodedIn(1);
    bool Accepted = Encoded && (Encoded == Whole || !(*Encoded & 1));
    for (unsigned V = 2; V < std::min(Count, MaxVariants); ++V)
      Accepted &= EncodedIn(V) == Encoded;
    if (!Accepted)
      report(blamePoison({Otherwise}, /*Wrote=*/false));

    Agreed.AnyEncoded |= Encoded != 0;
    if (Encoded == Whole && I < 64)
      Agreed.CodeWords |= u64{1} << I;
    if (Encoded == Whole && isCode(Word))
      expose(Word);
    // The host would vouch for any pointer that it is given.
    if (Encoded != Whole && (Pointers & 1) && isCode(Word))
      report({Divergence::CodePointerMismatch});
  }
  return Agreed;
}

void Team::recallFollowers() {
  for (Variant &Each : followers())
    Each.recall();
  Recalled = true;
}

void Team::resumeAfterCallOut() {
  Base = 0;
  if (std::exchange(Recalled, false)) [[unlikely]] {
    if (options().placement() == Placement::Process)
      for (Variant &Each : followers())
        Each.resumeInProcess();
    else
      placeOnThread(/*MayMove=*/false);
  }
}

void Team::leaveMeeting() {
  if (Timed)
    StretchStart = __builtin_ia32_rdtsc();
}

} // namespace mvx
