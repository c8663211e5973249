// The host's hold on the ptrace monitor. A process has at most one at a time,
// and each has a generation of its own, which is never 0. While anything holds
// a generation, that monitor is not retired and its region stays mapped.

#ifndef MVX_RUNTIME_HOST_MONITOR_H
#define MVX_RUNTIME_HOST_MONITOR_H

#include "runtime/protocol/MonitorRegion.h"

namespace mvx {

/// How often a wait looks whether the monitor is still running.
constexpr u64 MonitorCheckMs = 50;
constexpr timespec MonitorCheckPeriod{0, MonitorCheckMs * 1'000'000};

/// Holds the monitor, starting one if need be.
Refusal holdOrStartMonitor(u32 &Generation);

/// Returns false if that monitor was retired or left behind by a fork.
bool holdMonitor(u32 Generation);
void releaseMonitor(u32 Generation);
bool isCurrentMonitor(u32 Generation);

// These need a hold.
MonitorRegion &monitorRegion();
/// Fatal if the monitor has exited or is stopped.
void checkMonitor();
/// The same, but at most once in MonitorCheckMs.
void checkMonitorIfDue(u64 NowMs);

/// A monotonic clock that costs no system call.
u64 coarseClockMs();

/// The time that a series of sleeps of MonitorCheckPeriod may take. A sleep
/// that overruns is not charged in full: the host itself was stopped or
/// starved.
class Patience {
public:
  explicit Patience(u64 LimitMs) : LimitMs(LimitMs), LastMs(coarseClockMs()) {}

  /// Call after each sleep.
  bool exhausted(u64 NowMs) {
    u64 SleptMs = NowMs - LastMs;
    SpentMs += SleptMs < 2 * MonitorCheckMs ? SleptMs : 2 * MonitorCheckMs;
    LastMs = NowMs;
    return SpentMs > LimitMs;
  }

private:
  u64 LimitMs;
  u64 LastMs;
  u64 SpentMs = 0;
};

} // namespace mvx

#endif
