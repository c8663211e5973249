// The handler of SIGSEGV and SIGBUS. It is installed with the program's own
// mask and flags, so the kernel has done most of the work when a signal is
// passed on.

#include "runtime/host/Faults.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/ProcessFollower.h"
#include "runtime/host/Shadow.h"
#include "runtime/protocol/Syscall.h"

#include <csignal>
#include <iterator>
#include <ucontext.h>

namespace mvx {

// In FaultAccess.S.
bool tryLoadWord(u64 Address, u64 &Word) asm("mvx_try_load_word");
bool tryFailed() asm("mvx_try_failed");
static_assert(LineSize == 256, "FaultAccess.S has unrolled loops");

namespace {
enum class Arming : u8 { No, Started, Done };
} // namespace

MVX_STATE static std::atomic<Arming> Armed;
/// What the program asked for. Changes only while the handler is not installed,
/// and for SA_RESETHAND.
MVX_STATE static struct sigaction Dispositions[2] = {};
/// Pages that the kernel has called readable.
MVX_STATE static std::atomic<u64> SeenPages[512];

static struct sigaction &dispositionOf(int Signal) {
  return Dispositions[Signal == SIGBUS];
}

static bool hasHandler(const struct sigaction &Action) {
  return Action.sa_handler != SIG_DFL && Action.sa_handler != SIG_IGN;
}

static void handleFault(int Signal, siginfo_t *Info, void *Context);

static void install(int Signal) {
  KeepErrno Errno;
  const struct sigaction &Program = dispositionOf(Signal);
  struct sigaction Ours = {};
  Ours.sa_sigaction = handleFault;
  Ours.sa_flags = SA_SIGINFO | SA_RESTART;
  if (hasHandler(Program)) {
    Ours.sa_mask = Program.sa_mask;
    Ours.sa_flags = SA_SIGINFO |
                    (Program.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER));
  }
  sigaction(Signal, &Ours, nullptr);
}

/// Sends the signal again, as it came, to arrive when the handler returns. A
/// core dump then shows the place of the fault.
static void takeDefaultAction(int Signal, siginfo_t *Info) {
  struct sigaction Default = {};
  Default.sa_handler = SIG_DFL;
  sigaction(Signal, &Default, nullptr);
  systemCall(SYS_rt_tgsigqueueinfo, systemCall(SYS_getpid),
             systemCall(SYS_gettid), Signal, Info);
}

static void handleFault(int Signal, siginfo_t *Info, void *Context) {
  if (Signal == SIGBUS) {
    KeepErrno Errno;
    if (monitorEnded(*Info))
      return;
  }

  bool FromKernel = Info->si_code > 0;
  greg_t &Place =
      static_cast<ucontext_t *>(Context)->uc_mcontext.gregs[REG_RIP];
  u64 Begin = toAddress(&tryCopyLine);
  u64 End = toAddress(&tryFailed);
  if (FromKernel && Range{Begin, End - Begin}.contains(Place)) {
    Place = static_cast<greg_t>(End);
    return;
  }

  struct sigaction &Program = dispositionOf(Signal);
  if (!hasHandler(Program)) {
    // A fault cannot be ignored, and init ignores what it does not handle.
    if (FromKernel ||
        (Program.sa_handler == SIG_DFL && systemCall(SYS_getpid) != 1))
      takeDefaultAction(Signal, Info);
    return;
  }
  // The kernel passes all three arguments, with or without SA_SIGINFO.
  auto *Handler = Program.sa_sigaction;
  if (Program.sa_flags & SA_RESETHAND) {
    Program.sa_handler = SIG_DFL;
    install(Signal);
  }
  Handler(Signal, Info, Context);
}

void resumeFaultHandler(int Signal) {
  struct sigaction Current = {};
  sigaction(Signal, nullptr, &Current);
  if (Current.sa_sigaction == handleFault)
    return;
  dispositionOf(Signal) = Current;
  install(Signal);
}

bool suspendFaultHandler(int Signal) {
  if ((Signal != SIGSEGV && Signal != SIGBUS) || Armed == Arming::No)
    return false;
  // Code built without the flag may have put its handler in front of ours. It
  // may well call ours, so ours must not go in front of it again.
  struct sigaction Current = {};
  sigaction(Signal, nullptr, &Current);
  if (Current.sa_sigaction != handleFault)
    return false;
  sigaction(Signal, &dispositionOf(Signal), nullptr);
  return true;
}

void armFaultHandler() {
  if (Armed.load(std::memory_order_acquire) == Arming::Done)
    return;
  // Threads that race here all do the same, so none needs to wait.
  Armed = Arming::Started;
  resumeFaultHandler(SIGSEGV);
  resumeFaultHandler(SIGBUS);
  Armed = Arming::Done;
}

bool isReadable(u64 Address) {
  // The kernel reads the new mask before it finds that the request is invalid.
  constexpr int Invalid = -1;
  return systemCall(SYS_rt_sigprocmask, Invalid, alignDown(Address, WordSize),
                    nullptr, WordSize) == -EINVAL;
}

static bool mayLoadFrom(u64 Page) {
  if (Page == 0 || Page >= AddressLimit || isOwn(Page))
    return false;
  std::atomic<u64> &Seen = SeenPages[Page / PageSize % std::size(SeenPages)];
  if (Seen.load(std::memory_order_relaxed) == Page)
    return true;
  if (!isReadable(Page))
    return false;
  // Only the handler makes up for a page that is unmapped later.
  if (Armed == Arming::Done)
    Seen.store(Page, std::memory_order_relaxed);
  return true;
}

bool tryLoad(u64 Address, u64 &Word) {
  u64 First = alignDown(Address, PageSize);
  u64 Last = alignDown(Address + WordSize - 1, PageSize);
  return mayLoadFrom(First) && (Last == First || mayLoadFrom(Last)) &&
         tryLoadWord(Address, Word);
}

} // namespace mvx
