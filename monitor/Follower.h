// What runs in a follower process: it receives a variant, seals itself, and
// then carries the variant along the stream.

#ifndef MVX_MONITOR_FOLLOWER_H
#define MVX_MONITOR_FOLLOWER_H

#include "runtime/protocol/MonitorRegion.h"

namespace mvx {

/// A follower's exit statuses.
enum FollowerExit : u8 { FollowerRefused = 1, FollowerOutOfMemory };

/// Call in a new child of the monitor. Once sealed, it stops with SIGTRAP.
[[noreturn]] void runFollower(const MonitorRegion &Region, Channel &Own,
                              i64 MonitorPid);

/// Where the monitor sends a follower that has faulted at \p Place. It writes
/// its backtrace and stops again. The monitor cannot do the walk: after setuid,
/// even a tracer is denied the memory.
[[noreturn]] void traceFault(Channel &Own, u64 Place, u64 Frame);

} // namespace mvx

#endif
