// Makes a forked process let go of what it inherited.

#ifndef MVX_MONITOR_DETACH_H
#define MVX_MONITOR_DETACH_H

#include "runtime/protocol/MonitorRegion.h"

namespace mvx {

/// Leaves the monitor nothing of the host: no memory, descriptor, handler,
/// directory or process group. Signals must be blocked already, and stay so.
Refusal detachFromHost(const MonitorRegion &Region);

/// Leaves a follower no descriptor, and of \p Region only \p Own.
Refusal detachFromMonitor(const MonitorRegion &Region, const Channel &Own,
                          i64 MonitorPid);

[[noreturn]] void exitProcess(int Status);

} // namespace mvx

#endif
