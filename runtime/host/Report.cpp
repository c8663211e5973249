// Words the reports.

#include "runtime/host/Report.h"
#include "runtime/host/Gates.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Options.h"
#include "runtime/host/Output.h"
#include "runtime/host/Statistics.h"
#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Syscall.h"

#include <ctime>
#include <dlfcn.h>
#include <unistd.h>

namespace mvx {
namespace {

struct Wording {
  const char *Kind;
  const char *Meaning;
};

constexpr Wording Wordings[] = {
#define MVX_DIVERGENCE(NAME, KIND, MEANING) {KIND, MEANING},
#include "runtime/protocol/Divergences.def"
};

/// Written by any thread without ordering: it only adds detail to a report.
struct Origin {
  std::atomic<u64> Value;
  std::atomic<const Gate *> Entered;
  std::atomic<u32> WritePlace;
};
MVX_STATE Origin Origins[256];

Origin &originOf(u64 Value) {
  return Origins[Value * 0x9e3779b97f4a7c15 >> 56];
}

MVX_STATE std::atomic<u64> Divergences;
MVX_STATE std::atomic<u64> Unreported;
MVX_STATE std::atomic<i64> LastReportSecond;

/// Counts a divergence. The first few are all reported, then one a second.
bool isWorthReporting(Sequel Next) {
  constexpr u64 FirstFew = 10;
  timespec Now{};
  systemCall(SYS_clock_gettime, CLOCK_MONOTONIC, &Now);
  bool NewSecond = LastReportSecond.exchange(Now.tv_sec) != Now.tv_sec;
  if (++Divergences <= FirstFew || NewSecond || Next == Sequel::Abort)
    return true;
  ++Unreported;
  return false;
}

Sequel sequelInHost() {
  return options().onlyLogs() ? Sequel::GoOn : Sequel::Abort;
}

class Report {
public:
  Report(Divergence Kind, const Gate *Entered)
      : Kind(Kind), Entered(Entered), Out(beginReport()) {
    Out.print("==%d==ERROR: MVX: %s in gate %s\n%s\n", getpid(), wording().Kind,
              Entered ? Entered->Name : "<unknown>", wording().Meaning);
  }

  Output &out() { return Out; }

  void addAddress(u64 Address) {
    if (options().ShowAddresses && Address != 0)
      Out.print("  address: %#lx\n", Address);
  }

  void addObject(const Object &Near, u64 Address) {
    static constexpr const char *Kinds[] = {"heap block", "pool block", "local",
                                            "global"};
    const Range &Bytes = Near.Bytes;
    bool Before = Address < Bytes.Begin;
    bool After = Address >= Bytes.end();
    u64 Distance = Before ? Bytes.Begin - Address
                          : Address - (After ? Bytes.end() : Bytes.Begin);
    Out.print("  %lu byte%s %s the %s%lu-byte %s", Distance,
              Distance == 1 ? "" : "s",
              Before  ? "before"
              : After ? "after"
                      : "inside",
              Near.Freed ? "freed " : "", Bytes.Size,
              Kinds[static_cast<u8>(Near.Kind)]);
    if (Near.Name && *Near.Name)
      Out.print(" '%s'", Near.Name);
    Out.print("\n");
  }

  void addWrite(u32 Place) {
    if (!Entered || frameAt(0, Place) == 0)
      return;
    Out.print("  first write to the %lu bytes around it:\n", LineSize);
    addFrames(0, {1, {Place}}, /*Summarises=*/true);
  }

  void addFrames(unsigned Variant, const Backtrace &Trace, bool Summarises) {
    const Module &Described = *Entered->Parent;
    unsigned Number = 0;
    for (u32 I = 0; I < std::min(Trace.Depth, Backtrace::Capacity); ++I)
      for (u32 Index = frameAt(Variant, Trace.Places[I]); Index != 0;) {
        const SourceFrame &Frame = Described.Frames[Index];
        Out.print("    #%u %s %s:%u\n", Number++,
                  Described.Strings + Frame.Function,
                  Described.Strings + Frame.File, Frame.Line);
        // The C library's headers wrap calls, but the bug is in their caller.
        std::string_view File = Described.Strings + Frame.File;
        if (Summarises && !Summary && !File.starts_with("/usr/"))
          Summary = &Frame;
        Index = Frame.InlinedAt;
      }
    if (Number == 0)
      Out.print("    at the return from the gate\n");
  }

  void finish(Sequel Next) {
    if (Kind == Divergence::CodePointerMismatch ||
        Kind == Divergence::CodePointerOverwrite ||
        Kind == Divergence::TaintedCodePointer)
      Out.print(
          "If the input is good, and code built without -fmvx-partition "
          "set this pointer,\ncall mvx_vouch() from <mvx.h> on its object "
          "before the gate.\n");
    if (Next == Sequel::Undo)
      Out.print("The call was undone, and returns its mvx_recover value.\n");
    if (Next == Sequel::Abort && Entered && Entered->Recovers &&
        !options().onlyLogs())
      Out.print("The call cannot be undone, because it has committed; `mvx "
                "explain` says where it can.\n");
    if (Next == Sequel::GoOn)
      Out.print(
          "The program goes on as it would unprotected (on_divergence=log).\n");
    if (u64 Count = Unreported.exchange(0))
      Out.print("%lu earlier divergences were not reported.\n", Count);
    Out.print("SUMMARY: MVX: %s", wording().Kind);
    if (Entered) {
      const Module &Described = *Entered->Parent;
      if (Summary)
        Out.print(" %s:%u in %s", Described.Strings + Summary->File,
                  Summary->Line, Described.Strings + Summary->Function);
      else
        Out.print(" %s in %s", Entered->Place, Entered->Name);
    }
    Out.print("\n");
    if (Next != Sequel::Abort)
      return endReport(Out);
    printStatistics(Out);
    abortWith(Out);
  }

private:
  const Wording &wording() const { return Wordings[static_cast<u8>(Kind)]; }

  u32 frameAt(unsigned Variant, u32 Place) const {
    const Image &Code = Entered->Parent->Images[Variant];
    return std::partition_point(
               Code.Rows, Code.Rows + Code.RowCount,
               [&](const SourceRow &Row) { return Row.Place <= Place; })[-1]
        .Frame;
  }

  Divergence Kind;
  const Gate *Entered;
  Output Out;
  const SourceFrame *Summary = nullptr;
};

/// Begins a report on the marked word at \p Slot.
Report reportOnMark(Divergence Kind, u64 Slot) {
  u64 Value = markNear(Slot).Value;
  Origin &Noted = originOf(Value);
  bool Known = Noted.Value == Value;
  Report Made(Kind, Known ? Noted.Entered.load() : runningGate());
  Made.addAddress(Slot);
  if (Known)
    Made.addWrite(Noted.WritePlace);
  return Made;
}

} // namespace

Divergence divergenceOf(FaultKind Kind) {
  return static_cast<Divergence>(
      static_cast<u32>(Divergence::BadAccess) +
      static_cast<u32>(std::min(Kind, FaultKind::SystemCall)));
}

Finding poisonedAccess(u64 Address, bool Wrote) {
  Finding Found{Wrote ? Divergence::OutOfBoundsWrite
                      : Divergence::OutOfBoundsRead,
                Address};
  Found.Near = objectAround(Address);
  if (Found.Near && Found.Near->Freed)
    Found.Kind = Divergence::UseAfterFree;
  return Found;
}

u64 divergenceCount() { return Divergences; }
void forgetDivergences() { Divergences = Unreported = 0; }

void noteOrigin(u64 Value, const Gate &Entered, u32 WritePlace) {
  Origin &Noted = originOf(Value);
  Noted.Value.store(Value, std::memory_order_relaxed);
  Noted.Entered.store(&Entered, std::memory_order_relaxed);
  Noted.WritePlace.store(WritePlace, std::memory_order_relaxed);
}

void forgetOrigins() {
  for (Origin &Each : Origins)
    if (Each.Entered)
      Each.Entered = nullptr;
}

void reportDivergence(const Finding &Found, const Gate &Entered,
                      std::span<const Backtrace> Traces, Sequel Next) {
  if (!isWorthReporting(Next))
    return;
  Report Made(Found.Kind, &Entered);
  if (Found.Near)
    Made.addObject(*Found.Near, Found.Address);
  Made.addAddress(Found.Address);
  Made.addWrite(Found.WritePlace);
  for (unsigned Variant = 0; Variant < Traces.size(); ++Variant) {
    if (Variant == 0)
      Made.out().print("  leader:\n");
    else
      Made.out().print("  follower %u:\n", Variant);
    Made.addFrames(Variant, Traces[Variant], Variant == Found.Variant);
  }
  Made.finish(Next);
}

void reportTaintedCall(u64 Slot, u64 CallerAddress) {
  KeepErrno Errno;
  if (!isWorthReporting(sequelInHost()))
    return;
  Dl_info Caller{};
  bool Found = dladdr(toPointer<void>(CallerAddress), &Caller) != 0;
  Report Made = reportOnMark(Divergence::TaintedCodePointer, Slot);
  if (Found)
    Made.out().print("  refused in the host at %s+%#lx\n", Caller.dli_fname,
                     CallerAddress - 1 - toAddress(Caller.dli_fbase));
  Made.finish(sequelInHost());
}

static void finishRefusal(Report &Made, u16 Row) {
  Made.out().print("  refused in a call of %s\n", RowNames[Row].data());
  Made.finish(sequelInHost());
}

void reportLeak(u64 Slot, u16 Row) {
  if (!isWorthReporting(sequelInHost()))
    return;
  Report Made = reportOnMark(Divergence::CodePointerLeak, Slot);
  finishRefusal(Made, Row);
}

void reportPoisonedSend(u64 Address, u16 Row) {
  if (!isWorthReporting(sequelInHost()))
    return;
  Finding Found = poisonedAccess(Address, /*Wrote=*/false);
  Report Made(Found.Kind, runningGate());
  if (Found.Near)
    Made.addObject(*Found.Near, Address);
  Made.addAddress(Address);
  finishRefusal(Made, Row);
}

} // namespace mvx
