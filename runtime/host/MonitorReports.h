// One message for each way in which a follower process or the monitor can fail.

#ifndef MVX_RUNTIME_HOST_MONITORREPORTS_H
#define MVX_RUNTIME_HOST_MONITORREPORTS_H

#include "runtime/protocol/MonitorRegion.h"

namespace mvx {

[[noreturn]] void fatalCannotStartFollower(Refusal Why);
[[noreturn]] void fatalMonitorEnded(const MonitorRegion &Region, i32 Pid);
[[noreturn]] void fatalMonitorStopped(i32 Pid);
[[noreturn]] void fatalFollowerStuck();
/// \p What completes "a follower process".
[[noreturn]] void fatalFollowerMisbehaved(const char *What);
[[noreturn]] void fatalFollowerLeftBehind();

} // namespace mvx

#endif
