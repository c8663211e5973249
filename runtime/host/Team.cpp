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

void Team::meet() {
  if (Timed) {
    LeaderTicks += __builtin_ia32_rdtsc() - StretchStart;
    ++Meetings;
  }
  if (Movable)
    placeOnThread(/*MayMove=*/false);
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
      report(diagnose(I));
}

bool Team::callsThroughPointer(const Request &Asked) const {
  const Module &Described = *Entered->Parent;
  return (Asked.Kind == RequestKind::Call || Asked.Kind == RequestKind::Check ||
          Asked.Kind == RequestKind::Forward) &&
         Asked.Site < Described.SiteCount &&
         Described.Sites[Asked.Site].Kind == SiteKind::IndirectCall;
}

/// The leader may be far ahead of where the follower stopped.
Finding Team::diagnose(unsigned Index) const {
  const Request &Leader = Members[0].asked();
  const Request &Follower = Members[Index].asked();
  if (callsThroughPointer(Follower) && !isCode(Follower.Address))
    return {Divergence::CodePointerMismatch, 0, 0, Index};
  if (Follower.Kind == RequestKind::Fault)
    return {divergenceOf(static_cast<FaultKind>(Follower.Count)), 0, 0, Index};
  if (Follower.Diverged && Follower.Kind == RequestKind::Forward)
    return {Divergence::ArgumentMismatch, 0, 0, Index};
  if (Follower.Kind == Leader.Kind && callsThroughPointer(Leader) &&
      Follower.Address != Leader.Address)
    return {Divergence::CodePointerMismatch};
  if (Leader.Kind == RequestKind::Fault)
    return {divergenceOf(static_cast<FaultKind>(Leader.Count))};
  return {Divergence::ControlFlowMismatch, 0, 0, Index};
}

void Team::reportStray(unsigned Index) {
  Members[Index].await();
  report(diagnose(Index));
}

u64 Team::agreeOnWords(u64 Pointers, Divergence Otherwise) {
  const Request &Leader = Members[0].asked();
  u64 CodeWords = 0;
  for (u64 I = 0; I < Leader.Count; ++I, Pointers >>= 1) {
    u64 Word = Leader.Words[I];
    bool Encoded = Members[1].asked().Words[I] != Word;
    for (unsigned V = 1; V < std::min(Count, MaxVariants); ++V)
      if (Members[V].asked().Words[I] != (Encoded ? Word ^ CodeMasks[V] : Word))
        report({Otherwise});
    if (Encoded && I < 64)
      CodeWords |= u64{1} << I;
    if (Encoded && isCode(Word))
      expose(Word);
    // The host would vouch for any pointer that it is given.
    if (!Encoded && (Pointers & 1) && isCode(Word))
      report({Divergence::CodePointerMismatch});
  }
  return CodeWords;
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

void Team::report(const Finding &Found) {
  Backtrace Traces[MaxVariants];
  for (unsigned I = 0; I < Count; ++I)
    Traces[I] = Members[I].backtrace();
  reportDivergence(Found, *Entered, Traces);
}

} // namespace mvx
