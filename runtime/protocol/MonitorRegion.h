// The memory that the host shares with the ptrace monitor. It is their only
// link: the host holds no descriptor that a program could close. A follower
// keeps just its own channel mapped, so the rest can be trusted.

#ifndef MVX_RUNTIME_PROTOCOL_MONITORREGION_H
#define MVX_RUNTIME_PROTOCOL_MONITORREGION_H

#include "runtime/protocol/Channel.h"

namespace mvx {

constexpr u32 ChannelCount = 1024;

/// The life of a channel. Each state names who enters it. The monitor leaves
/// any state but Unwanted only by compare-and-exchange, since the host can
/// give a channel up at any time.
enum class SlotState : u32 {
  Free,           ///< Monitor: the channel is all zeroes.
  Claimed,        ///< Host: it is writing the plan.
  Wanted,         ///< Host: start a follower.
  Running,        ///< Monitor: the follower is sealed and traced.
  Refused,        ///< Monitor: Channel::Refused says why there is none.
  Faulted,        ///< Monitor: the hardware stopped the follower.
  MadeSystemCall, ///< Monitor: the filter stopped the follower.
  Unwanted,       ///< Host: end the follower and free the channel.
};

enum class MonitorState : u32 {
  Starting,
  Serving,
  // Why it exited.
  Refused, ///< MonitorRegion::Refused says more.
  Dismissed,
  FollowerKilled,
  FollowerStopped,
  FollowerOutOfMemory,
  FollowerUntraceable,
};

/// What the monitor must know of the process that it is a copy of.
struct MonitorPlan {
  Range Code;
  Range Stack;
  Range RestartableSequence; ///< As registered with the kernel, or empty.
  i32 HostPid;
};

/// The atomics are sequentially consistent.
struct MonitorRegion {
  MonitorPlan Plan; ///< The host writes it before the monitor exists.

  // Written by the monitor, State last.
  std::atomic<MonitorState> State;
  Refusal Refused;
  i32 CulpritPid; ///< The follower that State is about.

  /// Set by the host, or by the monitor once the host is dead.
  std::atomic<bool> Dismissed;
  /// Advanced by whoever has made work for the monitor.
  std::atomic<u32> Doorbell;

  alignas(SharingDistance) std::atomic<SlotState> Slots[ChannelCount];
  Channel Channels[ChannelCount];

  void callMonitor() {
    ++Doorbell;
    wakeSleeper(Doorbell);
  }
};

constexpr u64 MonitorRegionSize = alignUp(sizeof(MonitorRegion), ChunkSize);

/// A set of signals as the kernel takes it.
using SignalSet = u64;
constexpr SignalSet signalSetOf(int Signal) { return u64{1} << (Signal - 1); }

} // namespace mvx

#endif
