// The seccomp filter of a follower process.

#ifndef MVX_MONITOR_SEAL_H
#define MVX_MONITOR_SEAL_H

#include "runtime/protocol/Channel.h"

namespace mvx {

/// From here on, the process can manage its window, use its channel and exit.
/// Any other system call raises SIGSYS, which the monitor intercepts.
Refusal seal();

} // namespace mvx

#endif
