// Failures of the toolchain itself, as opposed to divergences.

#ifndef MVX_RUNTIME_HOST_FATAL_H
#define MVX_RUNTIME_HOST_FATAL_H

namespace mvx {

/// Writes "==PID==FATAL: MVX: " and the message, which says what to do, then
/// ends the process with SIGABRT. Safe in a signal handler.
[[noreturn, gnu::format(printf, 1, 2)]] void fatal(const char *Format, ...);

[[noreturn]] void fatalOutOfMemory();

} // namespace mvx

#endif
