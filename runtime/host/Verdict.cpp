// Works out what a team's disagreement means, and what follows from it.

#include "runtime/host/Modules.h"
#include "runtime/host/Options.h"
#include "runtime/host/Team.h"

namespace mvx {

Finding Team::faultOf(unsigned Index) const {
  const Request &Asked = Members[Index].asked();
  auto Kind = static_cast<FaultKind>(Asked.Count);
  Finding Found{divergenceOf(Kind), 0, 0, Index};
  Range Code = Entered->Parent->Images[Index].Bytes;
  if (Kind == FaultKind::Guard &&
      Code.contains({Code.Begin + Asked.Site, sizeof(FrameObject)})) {
    const auto &Local = *toPointer<const FrameObject>(Code.Begin + Asked.Site);
    // The variant gave only an offset.
    Found.Address = PageSize + Asked.Address;
    Found.Near = {
        ObjectKind::Local, {PageSize, Local.Size}, {}, false, Local.Name};
  }
  return Found;
}

std::optional<Finding> Team::findLocalGuard(Range Bytes) const {
  if (Bytes.Size == 0)
    return std::nullopt;
  for (const FrameRecord *Frame = leader().segment().Frames; Frame;
       Frame = Frame->Caller)
    for (const FrameObject *Each = Frame->Objects; Each->Size != 0; ++Each) {
      Range Local{Frame->Bottom + Each->Offset, Each->Size};
      Range Footprint{Local.Begin - LocalGuardSize,
                      Local.Size + 2 * LocalGuardSize};
      if (Footprint.contains(Bytes.Begin) && !Local.contains(Bytes))
        return Finding{
            Divergence::OutOfBoundsRead,
            Local.contains(Bytes.Begin) ? Local.end() : Bytes.Begin, 0, 0,
            Object{ObjectKind::Local, Local, Footprint, false, Each->Name}};
    }
  return std::nullopt;
}

Finding Team::blamePoison(const Finding &Otherwise, bool Wrote) const {
  auto Blame = [&](Range Bytes, bool AsWrite) -> std::optional<Finding> {
    std::optional<u64> Poisoned = firstPoisoned(Bytes);
    return Poisoned ? poisonedAccess(*Poisoned, AsWrite)
                    : findLocalGuard(Bytes);
  };
  std::optional<Finding> Found;
  if (Otherwise.Address != 0)
    Found = Blame({Otherwise.Address, 1}, Wrote);
  const Control &Leader = leader().control();
  for (u64 I = 0;
       !Found && I < std::min(Leader.CopyCount, std::size(Leader.Copied)); ++I)
    Found = Blame(Leader.Copied[I], /*AsWrite=*/false);
  if (!Found)
    return Otherwise;
  Found->WritePlace = Otherwise.WritePlace;
  return *Found;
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
    return faultOf(Index);
  if (Follower.Diverged && Follower.Kind == RequestKind::Forward)
    return {Divergence::ArgumentMismatch, 0, 0, Index};
  if (Follower.Kind == Leader.Kind && callsThroughPointer(Leader) &&
      Follower.Address != Leader.Address)
    return {Divergence::CodePointerMismatch};
  if (Leader.Kind == RequestKind::Fault)
    return faultOf(0);
  return {Divergence::ControlFlowMismatch, 0, 0, Index};
}

void Team::reportStray(unsigned Index) {
  Members[Index].await();
  report(diagnose(Index));
}

void Team::conclude(const Finding &Found, Sequel Next) {
  // Between meetings, a follower that has not stopped is just behind.
  unsigned Shown = Met ? Count : Found.Variant + 1;
  Backtrace Traces[MaxVariants];
  for (unsigned I = 0; I < Shown; ++I)
    Traces[I] = Members[I].backtrace();
  reportDivergence(Found, *Entered, {Traces, Shown}, Next);
  Escaped = Next;
  __builtin_longjmp(Escape, 1);
}

void Team::report(const Finding &Found) {
  if (!options().onlyLogs())
    fail(Found);
  if (!isAlone())
    conclude(Found, Sequel::GoOn);
}

void Team::fail(const Finding &Found) {
  conclude(Found, Undoable ? Sequel::Undo : Sequel::Abort);
}

const Request &Team::goOnAlone() {
  for (Variant &Each : followers())
    Each.reset();
  Count = 1;
  Base = 0;
  placeOnThread(/*MayMove=*/false);
  if (!Unanswered)
    return advance();
  Written = LeaderRead = FollowersRead = 0;
  return Members[0].asked();
}

} // namespace mvx
