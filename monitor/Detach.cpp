// Makes a forked process let go of what it inherited.

#include "monitor/Detach.h"

#include <asm/prctl.h>
#include <cerrno>
#include <csignal>
#include <linux/personality.h>
#include <linux/prctl.h>
#include <linux/rseq.h>
#include <sys/resource.h>

namespace mvx {
namespace {

/// The kernel writes to the registered area at every preemption, and kills a
/// process that has unmapped it.
i64 unregisterRestartableSequence(Range Area) {
  constexpr u32 GlibcSignature = 0x53053053;
  if (Area.Size == 0)
    return 0;
  return systemCall(SYS_rseq, Area.Begin, Area.Size, RSEQ_FLAG_UNREGISTER,
                    GlibcSignature);
}

/// A sealed mapping, such as the vDSO of some kernels, fails the whole call.
/// Halving the range removes everything around it.
// NOLINTNEXTLINE(misc-no-recursion): at most one level per address bit.
i64 unmapBetween(u64 Begin, u64 End) {
  if (Begin >= End)
    return 0;
  i64 Result = systemCall(SYS_munmap, Begin, End - Begin);
  if (Result != -EPERM)
    return Result;
  if (End - Begin == PageSize)
    return 0;
  u64 Middle = alignDown(Begin + (End - Begin) / 2, PageSize);
  Result = unmapBetween(Begin, Middle);
  return Result < 0 ? Result : unmapBetween(Middle, End);
}

template <unsigned Count> i64 unmapAllBut(const Range (&Kept)[Count]) {
  constexpr u64 End = AddressLimit - PageSize;
  for (u64 Begin = 0; Begin < End;) {
    Range Next{End, 0};
    for (Range Candidate : Kept)
      if (Candidate.Begin >= Begin && Candidate.Begin < Next.Begin)
        Next = Candidate;
    if (i64 Result = unmapBetween(Begin, Next.Begin); Result < 0)
      return Result;
    Begin = Next.end();
  }
  // This part exists only with five-level paging, and fails harmlessly without.
  unmapBetween(End, (u64{1} << 56) - PageSize);
  return 0;
}

/// The host's handlers are unmapped, and if it ignored SIGCHLD the monitor
/// would not hear of its followers.
void resetSignalHandlers() {
  const u64 DefaultAction[4] = {};
  for (int Signal = 1; Signal < NSIG; ++Signal)
    if (Signal != SIGKILL && Signal != SIGSTOP)
      systemCall(SYS_rt_sigaction, Signal, &DefaultAction, nullptr,
                 sizeof(SignalSet));
}

i64 closeDescriptors() { return systemCall(SYS_close_range, 0, ~0U, 0); }

/// Under this personality, the writable memory that followers may map would be
/// executable.
i64 dropImpliedExecution() {
  i64 Persona = systemCall(SYS_personality, ~0U);
  if (Persona < 0 || !(Persona & READ_IMPLIES_EXEC))
    return 0;
  return systemCall(SYS_personality, Persona & ~READ_IMPLIES_EXEC);
}

template <unsigned Count> Refusal firstRefusal(const i64 (&Results)[Count]) {
  for (i64 Result : Results)
    if (Result < 0)
      return Refusal::of(StartStep::Detach, Result);
  return {};
}

} // namespace

Refusal detachFromHost(const MonitorRegion &Region) {
  const MonitorPlan &Plan = Region.Plan;
  if (Refusal Refused = firstRefusal(
          {unregisterRestartableSequence(Plan.RestartableSequence)}))
    return Refused;

  resetSignalHandlers();
  // Only so as not to pin a mount; a root that cannot be searched is no error.
  systemCall(SYS_chdir, "/");
  const rlimit NoCore{};
  return firstRefusal({
      closeDescriptors(),
      // A terminal's signals are for the program alone.
      systemCall(SYS_setpgid, 0, 0),
      systemCall(SYS_prctl, PR_SET_NAME, "mvx-monitor"),
      systemCall(SYS_prlimit64, 0, RLIMIT_CORE, &NoCore, nullptr),
      systemCall(SYS_arch_prctl, ARCH_SET_FS, 0),
      systemCall(SYS_arch_prctl, ARCH_SET_GS, 0),
      dropImpliedExecution(),
      unmapAllBut(
          {Plan.Code, Plan.Stack, Range{toAddress(&Region), sizeof(Region)}}),
  });
}

Refusal detachFromMonitor(const MonitorRegion &Region, const Channel &Own,
                          i64 MonitorPid) {
  return firstRefusal({
      // Until the follower is traced, nothing else ends it with the monitor.
      systemCall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL),
      systemCall(SYS_getppid) == MonitorPid ? 0 : -ESRCH,
      closeDescriptors(),
      systemCall(SYS_prctl, PR_SET_NAME, "mvx-follower"),
      unmapBetween(toAddress(&Region), toAddress(&Own)),
      unmapBetween(toAddress(&Own + 1), toAddress(&Region + 1)),
  });
}

void exitProcess(int Status) {
  systemCall(SYS_exit_group, Status);
  __builtin_trap();
}

} // namespace mvx
