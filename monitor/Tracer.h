// The monitor's main loop: starts and ends followers as the host asks, and
// tells the host what becomes of them.

#ifndef MVX_MONITOR_TRACER_H
#define MVX_MONITOR_TRACER_H

#include "runtime/protocol/MonitorRegion.h"

namespace mvx {

class Tracer {
public:
  explicit Tracer(MonitorRegion &Region) : Region(Region) {}

  /// Exits, leaving no follower, when dismissed or when one is lost.
  [[noreturn]] void run();

private:
  enum class Phase : u8 {
    Absent,
    Loading,
    Running,
    TracingFault, ///< It is in traceFault.
    Halted,       ///< It stays stopped, and the host has been told.
    Dying,
  };

  struct Tracee {
    i32 Pid = 0;
    Phase Now = Phase::Absent;
    SlotState Fault = SlotState::Faulted;
  };

  void serveSlot(u32 Slot);
  void spawn(u32 Slot);
  void reapEvents();
  void onExit(u32 Slot, int Status);
  void onStop(u32 Slot, int Signal);
  void onSealed(u32 Slot);
  void onFault(u32 Slot, int Signal);
  void resume(u32 Slot);
  void refuse(u32 Slot, Refusal Why);
  void announce(u32 Slot, SlotState From, SlotState To);
  [[noreturn]] void finish(MonitorState Why, i32 CulpritPid = 0);

  MonitorRegion &Region;
  Tracee Tracees[ChannelCount];
};

} // namespace mvx

#endif
