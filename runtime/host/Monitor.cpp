// Starts, watches and retires the ptrace monitor.
//
// The monitor is a child whose exit signal is SIGBUS. That hides it from wait()
// and from the program's SIGCHLD handler, and brings its death to the runtime's
// fault handler even while the program is idle.

#include "runtime/host/Monitor.h"

#include "runtime/host/Faults.h"
#include "runtime/host/MonitorReports.h"
#include "runtime/host/Options.h"
#include "runtime/host/ProcessFollower.h"
#include "runtime/host/Shadow.h"
#include "runtime/host/State.h"

#include <cerrno>
#include <sched.h>
#include <sys/wait.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
// Weak, since glibc has them only from 2.35.
extern "C" [[gnu::weak]] const std::ptrdiff_t __rseq_offset;
extern "C" [[gnu::weak]] const unsigned __rseq_size;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace mvx {

// In MonitorBlob.S.
extern "C" [[gnu::visibility("hidden")]] const u8 MvxMonitorBegin[];
extern "C" [[gnu::visibility("hidden")]] const u8 MvxMonitorEnd[];
extern "C" i64 mvxCloneMonitor(u64 Flags, u64 StackTop, std::atomic<i32> *Pid,
                               MonitorRegion *Region);

namespace {

/// What no child may inherit. The kernel clears it at a fork, even at one that
/// runs no fork handlers. The atomics are sequentially consistent.
struct ProcessState {
  /// Taken to start or retire a monitor.
  std::atomic<u32> Locked;
  /// The generation in the high half, and the count of holds in the low. It is
  /// 0 unless a monitor is serving, and changes generation only under the lock.
  std::atomic<u64> Tenure;
  std::atomic<u64> LastCheckMs; ///< Any holder writes it (relaxed).

  // Written under the lock.
  std::atomic<i32> HostPid;
  std::atomic<i32> MonitorPid;
  /// Monitors whose exit signal may still be on its way to another thread,
  /// which then clears the entry.
  std::atomic<i32> RetiredPids[8];
  u32 RetiredCount;
};

/// Starts a chunk whose end is the monitor's stack. Set once.
MVX_STATE std::atomic<ProcessState *> Process;
// Written under the lock, and published by Tenure.
MVX_STATE MonitorRegion *Region;
MVX_STATE u32 LastGeneration;

constexpr u64 MonitorStackSize = 64 * PageSize;

constexpr u32 generationOf(u64 Tenure) { return Tenure >> 32; }
constexpr u64 unheldTenure(u32 Generation) { return u64{Generation} << 32; }

/// Blocks signals too: a handler may enter a gate, and the monitor must not be
/// born with the program's handlers live.
class MonitorLock {
public:
  explicit MonitorLock(ProcessState &State) : State(State) {
    const SignalSet All = ~SignalSet{0};
    systemCall(SYS_rt_sigprocmask, SIG_SETMASK, &All, &Blocked, sizeof(All));
    while (State.Locked.exchange(1))
      sleepOn<u32>(State.Locked, 1, nullptr);
  }
  ~MonitorLock() {
    State.Locked = 0;
    wakeSleeper(State.Locked);
    systemCall(SYS_rt_sigprocmask, SIG_SETMASK, &Blocked, nullptr,
               sizeof(Blocked));
  }
  MonitorLock(const MonitorLock &) = delete;
  MonitorLock &operator=(const MonitorLock &) = delete;

private:
  ProcessState &State;
  SignalSet Blocked = 0;
};

Refusal prepareProcessState() {
  if (Process)
    return {};
  void *Chunk = mapOwn(ChunkSize);
  i64 Result = systemCall(SYS_madvise, Chunk, PageSize, MADV_WIPEONFORK);
  ProcessState *None = nullptr;
  if (Result < 0 || !Process.compare_exchange_strong(
                        None, static_cast<ProcessState *>(Chunk)))
    unmapOwn(Chunk, ChunkSize);
  return Refusal::of(StartStep::Map, Result);
}

/// The child of a vfork shares ProcessState, but is not the monitor's parent.
bool isHost(const ProcessState &State) {
  return systemCall(SYS_getpid) == State.HostPid;
}

Range restartableSequence() {
  // glibc registers at least the original structure, whatever size it reports.
  constexpr u64 LeastSize = 32;
  if (!&__rseq_size || __rseq_size == 0)
    return {};
  return {toAddress(__builtin_thread_pointer()) + __rseq_offset,
          __rseq_size < LeastSize ? LeastSize : __rseq_size};
}

/// Returns a CLD_ code, or 0 while it runs. It consumes no event.
int stateOfChild(i32 Pid) {
  siginfo_t Info{};
  if (systemCall(SYS_waitid, P_PID, Pid, &Info,
                 WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == -ECHILD)
    return CLD_KILLED; // The program has reaped it, with __WALL.
  return Info.si_code;
}

bool claimRetired(ProcessState &State, i32 Pid) {
  for (std::atomic<i32> &Retired : State.RetiredPids)
    if (i32 Expected = Pid; Retired.compare_exchange_strong(Expected, 0))
      return true;
  return false;
}

bool isExitSignal(const siginfo_t &Info) {
  return Info.si_signo == SIGBUS && Info.si_code >= CLD_EXITED &&
         Info.si_code <= CLD_DUMPED && Info.si_pid > 0;
}

/// Takes the signal while it is blocked, so that it reaches neither a debugger,
/// nor a handler that replaced the runtime's, nor the next program.
void consumeExitSignal(ProcessState &State) {
  const SignalSet Bus = signalSetOf(SIGBUS);
  const timespec Now{};
  siginfo_t Info{};
  if (systemCall(SYS_rt_sigtimedwait, &Bus, &Info, &Now, sizeof(Bus)) < 0 ||
      (isExitSignal(Info) && claimRetired(State, Info.si_pid)))
    return;
  systemCall(SYS_rt_tgsigqueueinfo, State.HostPid.load(),
             systemCall(SYS_gettid), SIGBUS, &Info);
}

void unmapRegion() {
  MonitorRegion *Old = Region;
  Region = nullptr;
  unmapOwn(Old, MonitorRegionSize);
}

/// Needs the lock, and a Tenure of 0.
void dismissMonitor(ProcessState &State) {
  i32 Pid = State.MonitorPid;
  State.RetiredPids[State.RetiredCount++ % std::size(State.RetiredPids)] = Pid;
  State.MonitorPid = 0;
  // Asked, not killed: it reaps its followers, and may be another user's.
  Region->Dismissed = true;
  Region->callMonitor();
  for (;;) {
    int Status = 0;
    i64 Result = systemCall(SYS_wait4, Pid, &Status, WUNTRACED | __WALL);
    if (Result == Pid && WIFSTOPPED(Status))
      systemCall(SYS_kill, Pid, SIGCONT);
    else if (Result != -EINTR)
      break;
  }
  consumeExitSignal(State);
  unmapRegion();
}

Refusal awaitMonitor(i32 Pid) {
  Patience Allowed(options().FollowerTimeoutMs + 1000);
  while (Region->State == MonitorState::Starting) {
    sleepOn(Region->State, MonitorState::Starting, &MonitorCheckPeriod);
    if (Region->State != MonitorState::Starting)
      break;
    if (stateOfChild(Pid) != 0)
      return {StartStep::Detach, ESRCH};
    if (Allowed.exhausted(coarseClockMs())) {
      systemCall(SYS_kill, Pid, SIGKILL);
      return {StartStep::Detach, ETIMEDOUT};
    }
  }
  return Region->Refused;
}

/// Needs the lock.
Refusal startMonitor(ProcessState &State) {
  // After a fork that ran no handlers, the parent's region is still on record.
  forgetMonitor();
  Region = static_cast<MonitorRegion *>(mapOwn(MonitorRegionSize));
  i64 Result =
      systemCall(SYS_mmap, Region, MonitorRegionSize, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
  if (Result < 0) {
    unmapRegion();
    return Refusal::of(StartStep::Map, Result);
  }
  // A core dump would otherwise allocate every page of it.
  systemCall(SYS_madvise, Region, MonitorRegionSize, MADV_DONTDUMP);

  State.HostPid = static_cast<i32>(systemCall(SYS_getpid));
  Range Stack{toAddress(&State) + ChunkSize - MonitorStackSize,
              MonitorStackSize};
  Range Code{toAddress(MvxMonitorBegin),
             toAddress(MvxMonitorEnd) - toAddress(MvxMonitorBegin)};
  Region->Plan = {Code, Stack, restartableSequence(), State.HostPid};

  // A debugger would take a child with this exit signal for a thread. The pid
  // is stored before the child can run, so before its exit signal can come.
  Result = mvxCloneMonitor(SIGBUS | CLONE_UNTRACED | CLONE_PARENT_SETTID,
                           Stack.end(), &State.MonitorPid, Region);
  if (Result < 0) {
    unmapRegion();
    return Refusal::of(StartStep::Fork, Result);
  }

  Refusal Refused =
      Refusal::of(StartStep::Map, systemCall(SYS_madvise, Region,
                                             MonitorRegionSize, MADV_DONTFORK));
  if (!Refused)
    Refused = awaitMonitor(State.MonitorPid);
  if (Refused)
    dismissMonitor(State);
  return Refused;
}

} // namespace

Refusal holdOrStartMonitor(u32 &Generation) {
  armFaultHandler();
  if (Refusal Refused = prepareProcessState())
    return Refused;
  ProcessState &State = *Process;
  MonitorLock Lock(State);
  if (State.Tenure == 0) {
    if (Refusal Refused = startMonitor(State))
      return Refused;
    State.Tenure = unheldTenure(++LastGeneration);
  }
  Generation = generationOf(++State.Tenure);
  return {};
}

bool holdMonitor(u32 Generation) {
  if (Generation == 0)
    return false;
  std::atomic<u64> &Tenure = Process.load()->Tenure;
  for (u64 Seen = Tenure; generationOf(Seen) == Generation;)
    if (Tenure.compare_exchange_weak(Seen, Seen + 1))
      return true;
  return false;
}

void releaseMonitor(u32 Generation) {
  if (isCurrentMonitor(Generation))
    --Process.load()->Tenure;
}

bool isCurrentMonitor(u32 Generation) {
  return Generation != 0 && generationOf(Process.load()->Tenure) == Generation;
}

MonitorRegion &monitorRegion() { return *Region; }

void checkMonitor() {
  ProcessState &State = *Process;
  i32 Pid = State.MonitorPid;
  int Code = stateOfChild(Pid);
  if (Code == 0 || !isHost(State))
    return;
  if (Code != CLD_STOPPED)
    fatalMonitorEnded(*Region, Pid);
  // It has to run in order to see the host die and to end the followers.
  systemCall(SYS_kill, Pid, SIGCONT);
  fatalMonitorStopped(Pid);
}

void checkMonitorIfDue(u64 NowMs) {
  std::atomic<u64> &LastMs = Process.load()->LastCheckMs;
  if (NowMs < LastMs.load(std::memory_order_relaxed) + MonitorCheckMs)
    return;
  LastMs.store(NowMs, std::memory_order_relaxed);
  checkMonitor();
}

u64 coarseClockMs() {
  timespec Now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &Now);
  return Now.tv_sec * 1000 + Now.tv_nsec / 1'000'000;
}

bool monitorEnded(const siginfo_t &Info) {
  ProcessState *State = Process;
  if (!State || !isExitSignal(Info))
    return false;
  if (Info.si_pid != State->MonitorPid)
    return claimRetired(*State, Info.si_pid);
  // Without a tenure, the thread that starts or retires it is watching.
  u32 Generation = generationOf(State->Tenure);
  if (!holdMonitor(Generation))
    return true;
  // A bus error has the same codes, and its address lies where the pid would.
  bool Replaced = Info.si_pid != State->MonitorPid;
  checkMonitor();
  releaseMonitor(Generation);
  return Replaced;
}

bool ownsMonitor() { return Process && isHost(*Process); }

void retireMonitor() {
  if (!ownsMonitor())
    return;
  ProcessState *State = Process;
  MonitorLock Lock(*State);
  u64 Unheld = unheldTenure(generationOf(State->Tenure));
  if (Unheld != 0 && State->Tenure.compare_exchange_strong(Unheld, 0))
    dismissMonitor(*State);
}

void forgetMonitor() {
  // The fork has cleared ProcessState, and left a hole where the region was.
  if (!Region || Process.load()->Tenure != 0)
    return;
  for (u64 Offset = 0; Offset < MonitorRegionSize; Offset += ChunkSize)
    setOwn(toAddress(Region) + Offset, false);
  Region = nullptr;
}

} // namespace mvx
