// The host's side of a channel. Whatever comes from the follower is copied out
// of shared memory first and bounded second, and no wait is without a limit.

#include "runtime/host/ProcessFollower.h"

#include "runtime/host/Monitor.h"
#include "runtime/host/MonitorReports.h"
#include "runtime/host/Options.h"
#include "runtime/host/State.h"
#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Control.h"

#include <bit>
#include <cerrno>

namespace mvx {
namespace {

/// Any thread sets it (relaxed); it only saves the cost of trying again.
MVX_STATE std::atomic<bool> ProcessesRefused;

bool hasSpareProcessor() {
  u64 Allowed[16] = {};
  // It fails only if the machine has more processors than that.
  if (systemCall(SYS_sched_getaffinity, 0, sizeof(Allowed), &Allowed) < 0)
    return true;
  int Count = 0;
  for (u64 Group : Allowed)
    Count += std::popcount(Group);
  return Count > 1;
}

/// Returns ChannelCount if there is none.
u32 claimSlot(MonitorRegion &Region) {
  for (u32 Slot = 0; Slot < ChannelCount; ++Slot) {
    SlotState Seen = Region.Slots[Slot];
    if (Seen == SlotState::Free &&
        Region.Slots[Slot].compare_exchange_strong(Seen, SlotState::Claimed))
      return Slot;
  }
  return ChannelCount;
}

bool isWellFormed(const Request &Head) {
  // Reading a bool that is neither 0 nor 1 would be undefined.
  u8 Diverged = 0;
  __builtin_memcpy(&Diverged, &Head.Diverged, sizeof(Diverged));
  return Diverged <= 1 && Head.Kind <= RequestKind::Fault &&
         Head.InputCount <= MaxInputs && Head.Row < RowCount &&
         usedWords(Head) <= MaxWords &&
         (Head.Kind != RequestKind::Fault ||
          Head.Count <= static_cast<u32>(FaultKind::SystemCall));
}

} // namespace

Channel &ProcessFollower::channel() const {
  return monitorRegion().Channels[Slot];
}

/// Whether the follower will never read or send again.
bool ProcessFollower::halted() const {
  SlotState State = monitorRegion().Slots[Slot];
  return State != SlotState::Wanted && State != SlotState::Running;
}

void ProcessFollower::requireProcess() const {
  if (!isCurrentMonitor(Generation)) [[unlikely]]
    fatalFollowerLeftBehind();
}

template <typename Condition>
void ProcessFollower::wait(Need Wanted, Condition Ready) {
  if (Link.spin(Ready))
    return;
  // The follower may have all of the leader's work still to do.
  u64 LeadMs = coarseClockMs() - LastMetMs;
  Patience Allowed(options().FollowerTimeoutMs + 2 * LeadMs);
  for (;;) {
    Link.sleep(Wanted, Ready, &MonitorCheckPeriod);
    requireProcess();
    if (Ready())
      return;
    u64 NowMs = coarseClockMs();
    checkMonitorIfDue(NowMs);
    if (Allowed.exhausted(NowMs)) {
      checkMonitor();
      fatalFollowerStuck();
    }
  }
}

bool ProcessFollower::send(const u8 *Bytes, u64 Size) {
  for (u64 Done = 0; Done < Size;) {
    if (!Link.canSend()) [[unlikely]] {
      Link.flush();
      wait(NeedsEither,
           [&] { return Link.canSend() || Link.canReceive() || halted(); });
      if (!Link.canSend())
        return false;
    }
    Done += Link.sendSome(Bytes + Done, Size - Done);
  }
  return true;
}

/// Returns false if the follower halted first.
bool ProcessFollower::receive(void *To, u64 Size) {
  for (u64 Done = 0; Done < Size;) {
    if (!Link.canReceive()) {
      wait(NeedsBytes, [&] { return Link.canReceive() || halted(); });
      if (!Link.canReceive())
        return false;
    }
    Done += Link.receiveSome(static_cast<u8 *>(To) + Done, Size - Done);
  }
  return true;
}

Refusal ProcessFollower::launch(const Launch &What) {
  if (Refusal Refused = holdOrStartMonitor(Generation))
    return Refused;
  MonitorRegion &Region = monitorRegion();
  Slot = claimSlot(Region);
  if (Slot == ChannelCount) {
    releaseMonitor(Generation);
    Generation = 0;
    return {StartStep::FindChannel, EAGAIN};
  }
  Engaged = true;
  LastMetMs = coarseClockMs();
  Image = What.Image;
  Stack = {What.StackBottom, VariantStackSize};

  bool MaySpin = hasSpareProcessor();
  channel().Plan = {Image, Stack.Begin, What.Tables.Size, What.State.Size,
                    MaySpin};
  Link = Endpoint::ofHost(channel(), MaySpin);
  Region.Slots[Slot] = SlotState::Wanted;
  Region.callMonitor();

  for (Range Part : {What.Image, What.Tables, What.State})
    if (!send(toPointer<u8>(Part.Begin), Part.Size))
      break;
  Link.flush();
  wait(NeedsBytes, [&] { return Region.Slots[Slot] != SlotState::Wanted; });
  if (Region.Slots[Slot] != SlotState::Refused)
    return {};
  Refusal Refused = channel().Refused;
  end();
  return Refused ? Refused : Refusal{StartStep::Detach, ESRCH};
}

bool ProcessFollower::start(const Launch &What, bool Required) {
  end();
  if (!Required && ProcessesRefused.load(std::memory_order_relaxed))
    return false;
  Refusal Refused = launch(What);
  if (!Refused)
    return true;
  if (Refused.Step != StartStep::FindChannel) {
    ProcessesRefused.store(true, std::memory_order_relaxed);
    retireMonitor();
  }
  if (Required)
    fatalCannotStartFollower(Refused);
  return false;
}

bool ProcessFollower::engage() {
  Engaged = Engaged ? isCurrentMonitor(Generation) : holdMonitor(Generation);
  if (!Engaged) {
    Generation = 0;
    return false;
  }
  LastMetMs = coarseClockMs();
  checkMonitorIfDue(LastMetMs);
  return true;
}

void ProcessFollower::disengage() {
  if (Engaged)
    releaseMonitor(Generation);
  Engaged = false;
}

bool ProcessFollower::feed(const u8 *Bytes, u64 Size) {
  requireProcess();
  if (!send(Bytes, Size))
    return false;
  Link.offer();
  return true;
}

bool ProcessFollower::receiveRequest() {
  if (!receive(&Asked, RequestHeadSize))
    return false;
  if (!isWellFormed(Asked))
    fatalFollowerMisbehaved("sent a malformed request");
  return receive(Asked.Inputs, Asked.InputCount * sizeof(Input)) &&
         receive(Asked.Words, usedWords(Asked) * WordSize);
}

const Request &ProcessFollower::await() {
  requireProcess();
  Link.flush();
  if (!receiveRequest()) {
    bool Called = monitorRegion().Slots[Slot] == SlotState::MadeSystemCall;
    Asked = {};
    Asked.Kind = RequestKind::Fault;
    Asked.Count =
        static_cast<u32>(Called ? FaultKind::SystemCall : FaultKind::Signal);
  }
  LastMetMs = coarseClockMs();
  return Asked;
}

const u8 *ProcessFollower::take(u64 Size) {
  requireProcess();
  if (Size > sizeof(Shown) || !receive(Shown, Size))
    fatalFollowerMisbehaved("could not show what its request names");
  return Shown;
}

Backtrace ProcessFollower::backtrace() {
  requireProcess();
  const volatile Backtrace &Claimed = channel().Trace;
  Backtrace Trace{};
  for (u32 Depth = Claimed.Depth;
       Trace.Depth < Depth && Trace.Depth < Backtrace::Capacity;) {
    u32 Place = Claimed.Places[Trace.Depth];
    if (Place >= Image.Size)
      break;
    Trace.Places[Trace.Depth++] = Place;
  }
  return Trace;
}

void ProcessFollower::recall() {
  if (!engage())
    fatalFollowerLeftBehind();
  Link.flush();
  channel().Recalled.store(true, std::memory_order_release);
  channel().FollowerBell.ring(NeedsBytes);

  u64 Size = 0;
  Control &Block = *toPointer<Control>(Stack.end() - sizeof(Control));
  if (!receive(&Size, sizeof(Size)) || Size < sizeof(Control) ||
      Size > Stack.Size || !receive(toPointer<u8>(Stack.end() - Size), Size) ||
      !Image.contains(Block.Variant.Resume) ||
      !Range{Stack.end() - Size, Size}.contains(Block.Variant.StackPointer) ||
      Block.JumpCount > MaxJumpPoints)
    fatalFollowerMisbehaved("handed back a malformed state");
  // They point into the follower's own buffer, which it has used up.
  Block.Next = Block.End = nullptr;
  end();
}

void ProcessFollower::end() {
  if (engage()) {
    monitorRegion().Slots[Slot] = SlotState::Unwanted;
    monitorRegion().callMonitor();
    disengage();
  }
  Generation = 0;
}

} // namespace mvx
