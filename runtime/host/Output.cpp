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

MVX_STATE static std::atomic<pid_t> Speaker;
MVX_STATE static char LastRoom[4 * PageSize] = {};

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

Output lastWords() {
  sigset_t All;
  sigfillset(&All);
  systemCall(SYS_rt_sigprocmask, SIG_BLOCK, &All, nullptr, sizeof(u64));
  pid_t Nobody = 0;
  if (!Speaker.compare_exchange_strong(Nobody, gettid()))
    sleep(10); // The other thread ends the process meanwhile.
  return Output(LastRoom);
}

void abortWith(Output &Said) {
  Said.flush();
  signal(SIGABRT, SIG_DFL);
  abort();
}

void fatal(const char *Format, ...) {
  Output Out = lastWords();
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
