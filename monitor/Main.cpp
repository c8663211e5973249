// Where the ptrace monitor starts: in a copy of the host, on a stack of its
// own, with every signal blocked. It has no C library and no variables.
//
// The main thread sleeps on the doorbell. No system call waits for a futex and
// a descriptor at once, so a second thread rings it for the kernel's events.

#include "monitor/Detach.h"
#include "monitor/Tracer.h"

#include <cerrno>
#include <csignal>
#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>

namespace mvx {

/// In Support.S.
extern "C" i64 startThread(u64 Flags, u64 StackTop, void (*Body)(void *),
                           void *Argument);

namespace {

class Watcher {
public:
  explicit Watcher(MonitorRegion &Region) : Region(Region) {}

  /// Returns a negated error number on failure.
  i64 start() {
    // A parent-death signal would come when the thread that started the monitor
    // exits, and be dropped once the host has changed its credentials.
    HostDescriptor = systemCall(SYS_pidfd_open, Region.Plan.HostPid, 0);
    if (HostDescriptor < 0)
      return HostDescriptor;
    // The host may have died, and its pid been reused, before that.
    if (systemCall(SYS_getppid) != Region.Plan.HostPid)
      return -ESRCH;

    const SignalSet Children = signalSetOf(SIGCHLD);
    ChildDescriptor = systemCall(SYS_signalfd4, -1, &Children, sizeof(Children),
                                 SFD_NONBLOCK);
    if (ChildDescriptor < 0)
      return ChildDescriptor;

    return startThread(
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD,
        toAddress(Stack + sizeof(Stack)),
        [](void *Self) { static_cast<Watcher *>(Self)->run(); }, this);
  }

private:
  [[noreturn]] void run() {
    for (;;) {
      pollfd Events[] = {{static_cast<int>(HostDescriptor), POLLIN, 0},
                         {static_cast<int>(ChildDescriptor), POLLIN, 0}};
      i64 Result = systemCall(SYS_poll, &Events, 2, -1);
      if ((Result < 0 && Result != -EINTR) || Events[0].revents)
        break;
      signalfd_siginfo Consumed;
      systemCall(SYS_read, ChildDescriptor, &Consumed, sizeof(Consumed));
      Region.callMonitor();
    }
    Region.Dismissed = true;
    Region.callMonitor();
    systemCall(SYS_exit, 0);
    __builtin_trap();
  }

  MonitorRegion &Region;
  i64 HostDescriptor = -1;
  i64 ChildDescriptor = -1;
  alignas(16) u8 Stack[PageSize];
};

} // namespace

extern "C" [[noreturn]] void monitorMain(MonitorRegion &Region) {
  Watcher Events(Region);
  Refusal Refused = detachFromHost(Region);
  if (!Refused)
    Refused = Refusal::of(StartStep::Watch, Events.start());

  Region.Refused = Refused;
  Region.State = Refused ? MonitorState::Refused : MonitorState::Serving;
  wakeSleeper(Region.State);
  if (Refused)
    exitProcess(1);
  Tracer(Region).run();
}

} // namespace mvx
