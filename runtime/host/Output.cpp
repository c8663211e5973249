// Writes to the log, and ends the process.

#include "runtime/host/Output.h"
#include "runtime/host/Fatal.h"
#include "runtime/host/Options.h"
#include "runtime/host/State.h"
#include "runtime/protocol/Syscall.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <unistd.h>

namespace mvx {

MVX_STATE static std::atomic<bool> Speaking;
// These belong to the thread that set Speaking.
MVX_STATE static u64 SignalsBefore = 0;
MVX_STATE static char ReportRoom[4 * PageSize] = {};

void Output::print(const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  printList(Format, Arguments);
  va_end(Arguments);
}

void Output::printList(const char *Format, va_list Arguments) {
  if (Used > Room.size() / 2)
    flush();
  int Size = vsnprintf(&Room[Used], Room.size() - Used, Format, Arguments);
  Used = std::min(Used + std::max(Size, 0), Room.size() - 1);
}

void Output::flush() {
  // Opened for each use: the program's descriptors stay its own.
  i64 Log = -1;
  if (options().LogPath[0] != 0)
    Log = systemCall(SYS_open, options().LogPath,
                     O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  for (u64 Done = 0; Done < Used;) {
    i64 Size = systemCall(SYS_write, Log < 0 ? STDERR_FILENO : Log, &Room[Done],
                          Used - Done);
    if (Size < 0 && Size != -EINTR)
      break;
    Done += std::max<i64>(Size, 0);
  }
  if (Log >= 0)
    systemCall(SYS_close, Log);
  Used = 0;
}

Output beginReport() {
  const u64 All = ~u64{0};
  u64 Before = 0;
  systemCall(SYS_rt_sigprocmask, SIG_BLOCK, &All, &Before, sizeof(All));
  // After a fork, the thread that was speaking may not exist.
  constexpr timespec Pause{0, 1000000};
  for (int Left = 10000; Left != 0 && Speaking.exchange(true); --Left)
    systemCall(SYS_nanosleep, &Pause, nullptr);
  SignalsBefore = Before;
  return Output(ReportRoom);
}

void endReport(Output &Said) {
  Said.flush();
  u64 Before = SignalsBefore;
  Speaking = false;
  systemCall(SYS_rt_sigprocmask, SIG_SETMASK, &Before, nullptr, sizeof(Before));
}

void abortWith(Output &Said) {
  Said.flush();
  signal(SIGABRT, SIG_DFL);
  abort();
}

void fatal(const char *Format, ...) {
  Output Out = beginReport();
  Out.print("==%d==FATAL: MVX: ", getpid());
  va_list Arguments;
  va_start(Arguments, Format);
  Out.printList(Format, Arguments);
  va_end(Arguments);
  Out.print("\n");
  abortWith(Out);
}

void fatalOutOfMemory() {
  fatal("cannot reserve address space; raise `ulimit -v` and `ulimit -d`, "
        "vm.max_map_count, or the limit that vm.overcommit_memory=2 sets");
}

} // namespace mvx
