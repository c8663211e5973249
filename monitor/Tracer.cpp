// The monitor's main loop, with one method for each thing that can happen to a
// follower. No signal is ever passed on to one, so none can dump core.

#include "monitor/Tracer.h"

#include "monitor/Detach.h"
#include "monitor/Follower.h"

#include <cerrno>
#include <csignal>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

namespace mvx {

void Tracer::run() {
  for (;;) {
    u32 Heard = Region.Doorbell;
    if (Region.Dismissed)
      finish(MonitorState::Dismissed);
    reapEvents();
    for (u32 Slot = 0; Slot < ChannelCount; ++Slot)
      serveSlot(Slot);
    sleepOn(Region.Doorbell, Heard, nullptr);
  }
}

void Tracer::serveSlot(u32 Slot) {
  Tracee &Child = Tracees[Slot];
  SlotState State = Region.Slots[Slot];
  if (State == SlotState::Wanted && Child.Now == Phase::Absent)
    return spawn(Slot);
  if (State != SlotState::Unwanted || Child.Now == Phase::Dying)
    return;
  if (Child.Now != Phase::Absent) {
    systemCall(SYS_kill, Child.Pid, SIGKILL);
    Child.Now = Phase::Dying;
    return;
  }
  // The last follower is reaped, so the next one finds nothing of it.
  Channel &Used = Region.Channels[Slot];
  if (systemCall(SYS_madvise, &Used, sizeof(Used), MADV_REMOVE) < 0)
    __builtin_memset(static_cast<void *>(&Used), 0, sizeof(Used));
  Region.Slots[Slot] = SlotState::Free;
}

void Tracer::spawn(u32 Slot) {
  i64 MonitorPid = systemCall(SYS_getpid);
  i64 Pid = systemCall(SYS_clone, SIGCHLD);
  if (Pid == 0)
    runFollower(Region, Region.Channels[Slot], MonitorPid);
  if (Pid < 0)
    return refuse(Slot, Refusal::of(StartStep::Fork, Pid));
  Tracees[Slot] = {static_cast<i32>(Pid), Phase::Loading};
}

void Tracer::reapEvents() {
  for (;;) {
    int Status = 0;
    i64 Pid = systemCall(SYS_wait4, -1, &Status, WNOHANG | WUNTRACED);
    if (Pid <= 0)
      return;
    for (u32 Slot = 0; Slot < ChannelCount; ++Slot) {
      if (Tracees[Slot].Pid != Pid)
        continue;
      if (WIFSTOPPED(Status))
        onStop(Slot, WSTOPSIG(Status));
      else
        onExit(Slot, Status);
    }
  }
}

void Tracer::onExit(u32 Slot, int Status) {
  Tracee Gone = Tracees[Slot];
  Tracees[Slot] = {};
  if (Gone.Now == Phase::Dying)
    return;
  bool OutOfMemory =
      WIFEXITED(Status) && WEXITSTATUS(Status) == FollowerOutOfMemory;
  if (Gone.Now == Phase::Loading && WIFEXITED(Status))
    return refuse(Slot, OutOfMemory ? Refusal{StartStep::Map, ENOMEM}
                                    : Region.Channels[Slot].Refused);
  // A sandbox around the program may answer ptrace with death, not an error.
  if (Gone.Now == Phase::Loading && WTERMSIG(Status) == SIGSYS)
    return refuse(Slot, {StartStep::Trace, EPERM});
  finish(OutOfMemory ? MonitorState::FollowerOutOfMemory
                     : MonitorState::FollowerKilled,
         Gone.Pid);
}

/// Followers block every signal, so only SIGSTOP comes from outside.
void Tracer::onStop(u32 Slot, int Signal) {
  Tracee &Child = Tracees[Slot];
  if (Child.Now == Phase::Dying)
    return;
  if (Signal == SIGSTOP)
    finish(MonitorState::FollowerStopped, Child.Pid);
  if (Child.Now == Phase::Running)
    return onFault(Slot, Signal);
  if (Child.Now == Phase::Loading && Signal == SIGTRAP)
    return onSealed(Slot);

  bool WasLoading = Child.Now == Phase::Loading;
  Child.Now = Phase::Halted;
  if (WasLoading)
    refuse(Slot, {StartStep::Map, EFAULT});
  else
    announce(Slot, SlotState::Running, Child.Fault);
}

void Tracer::onSealed(u32 Slot) {
  Tracee &Child = Tracees[Slot];
  i64 Result = systemCall(SYS_ptrace, PTRACE_SETOPTIONS, Child.Pid, 0,
                          PTRACE_O_EXITKILL);
  if (Result < 0) {
    Child.Now = Phase::Halted;
    return refuse(Slot, Refusal::of(StartStep::Trace, Result));
  }
  Child.Now = Phase::Running;
  resume(Slot);
  announce(Slot, SlotState::Wanted, SlotState::Running);
}

/// The verdict is settled here. The follower only adds its backtrace, and its
/// next stop, whatever the cause, has the verdict announced.
void Tracer::onFault(u32 Slot, int Signal) {
  Tracee &Child = Tracees[Slot];
  Child.Fault =
      Signal == SIGSYS ? SlotState::MadeSystemCall : SlotState::Faulted;
  Child.Now = Phase::Halted;
  Region.Channels[Slot].Trace.Depth = 0;

  user_regs_struct Registers{};
  if (systemCall(SYS_ptrace, PTRACE_GETREGS, Child.Pid, 0, &Registers) < 0)
    return announce(Slot, SlotState::Running, Child.Fault);
  Registers.rdi = toAddress(&Region.Channels[Slot]);
  Registers.rsi = Registers.rip;
  Registers.rdx = Registers.rbp;
  Registers.rip = toAddress(&traceFault);
  // The follower's copy of this stack holds nothing that it still needs.
  Registers.rsp = Region.Plan.Stack.end() - WordSize;
  Registers.eflags = 0;
  Registers.orig_rax = ~u64{0}; // No system call is to be restarted.
  if (systemCall(SYS_ptrace, PTRACE_SETREGS, Child.Pid, 0, &Registers) < 0)
    return announce(Slot, SlotState::Running, Child.Fault);
  Child.Now = Phase::TracingFault;
  resume(Slot);
}

void Tracer::resume(u32 Slot) {
  i32 Pid = Tracees[Slot].Pid;
  i64 Result = systemCall(SYS_ptrace, PTRACE_CONT, Pid, 0, 0);
  // ESRCH means that it was killed meanwhile, which is the next event.
  if (Result < 0 && Result != -ESRCH)
    finish(MonitorState::FollowerUntraceable, Pid);
}

void Tracer::refuse(u32 Slot, Refusal Why) {
  Region.Channels[Slot].Refused = Why;
  announce(Slot, SlotState::Wanted, SlotState::Refused);
}

void Tracer::announce(u32 Slot, SlotState From, SlotState To) {
  if (Region.Slots[Slot].compare_exchange_strong(From, To))
    Region.Channels[Slot].HostBell.ring(NeedsEither);
}

void Tracer::finish(MonitorState Why, i32 CulpritPid) {
  Region.CulpritPid = CulpritPid;
  Region.State = Why;
  // The kernel would kill them too, but leave the reaping to an init process,
  // which may be the program itself.
  for (const Tracee &Child : Tracees)
    if (Child.Now != Phase::Absent)
      systemCall(SYS_kill, Child.Pid, SIGKILL);
  while (systemCall(SYS_wait4, -1, nullptr, 0) > 0) {
  }
  exitProcess(Why == MonitorState::Dismissed ? 0 : 1);
}

} // namespace mvx
