// Enters gates, and follows the process through its start, forks and exit.

#include "runtime/host/Gates.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Options.h"
#include "runtime/host/Pool.h"

#include <asm/hwcap2.h>
#include <pthread.h>
#include <sys/auxv.h>

namespace mvx {

MVX_STATE static Compartment Compartments[1024];
MVX_STATE static std::atomic<u64> LastSerial;
MVX_STATE static pthread_once_t Started = PTHREAD_ONCE_INIT;
MVX_STATE static const char *(*FirstDefaults)();

template <typename Visitor> static void eachLease(Visitor Visit) {
  for (Lease *Each : allLeases())
    if (Each)
      Visit(*Each);
}

static void recallFollowers() {
  eachLease([](Lease &Each) {
    if (isHeldHere(Each))
      Each.Running.recallFollowers();
  });
}

static void startChild() {
  forgetMonitor();
  forgetDivergences();
  eachLease([](Lease &Each) {
    Each.Running.Counted = {};
    Each.Serial = ~u64{0}; // Its next gate binds it again, with new keys.
  });
}

static void start() {
  readOptions(FirstDefaults ? FirstDefaults() : nullptr);
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
    fatal("variants need the FSGSBASE instructions: Linux 5.9 or later, and no "
          "emulator that lacks them");
  surveyProcessors();
  pthread_atfork(recallFollowers, nullptr, startChild);
}

void openCompartment(CompartmentSlot &Slot, const Module & /*Described*/,
                     const char *(*DefaultOptions)()) {
  KeepErrno Kept;
  if (!FirstDefaults)
    FirstDefaults = DefaultOptions;
  pthread_once(&Started, start);
  for (Compartment &Each : Compartments) {
    u64 Unused = 0;
    if (!Each.Serial.compare_exchange_strong(Unused, ++LastSerial))
      continue;
    Compartment *Empty = nullptr;
    if (!Slot.compare_exchange_strong(Empty, &Each))
      Each.Serial = 0;
    return;
  }
  fatal("more than %zu loaded modules have gates", std::size(Compartments));
}

void closeCompartment(CompartmentSlot &Slot) {
  // Other threads may be in its gates still, so the pool finds out by itself.
  if (Compartment *Open = Slot.exchange(nullptr)) {
    Open->Serial = 0;
    forgetOrigins();
  }
}

void enterGate(Compartment &Open, const Gate &Entered, u64 *Words,
               PointerList List) {
  volatile u64 Proof;
  // A signal handler may have interrupted a variant.
  u64 OuterBase = segmentBase();
  Lease &Held = acquire(Open, *Entered.Parent, Proof);
  u64 Exception = Held.Running.run(Entered, Words, List,
                                   toAddress(__builtin_frame_address(0)));
  // Setting GS is slow, and usually it was only left over from the last gate.
  if (OuterBase != 0 && !Held.Running.ownsSegment(OuterBase))
    setSegmentBase(OuterBase);
  release(Held, Proof);
  if (Exception != 0) [[unlikely]] {
    forgetStackGuards();
    rethrow(Exception);
  }
}

const Gate *runningGate() {
  const Lease *Innermost = nullptr;
  eachLease([&](Lease &Each) {
    if (isHeldHere(Each) && (!Innermost || Each.Proof < Innermost->Proof))
      Innermost = &Each;
  });
  return Innermost ? &Innermost->Running.gate() : nullptr;
}

void retireHelpers() {
  if (!ownsMonitor())
    return;
  recallFollowers();
  retireMonitor();
}

void printStatistics(Output &Out) {
  if (!options().Stats)
    return;
  Statistics Sum;
  eachLease([&](const Lease &Each) {
    Sum.Gates += Each.Running.Counted.Gates;
    Sum.CallOuts += Each.Running.Counted.CallOuts;
    Sum.Lines += Each.Running.Counted.Lines;
  });
  Out.print("MVX: gates=%lu callouts=%lu lines=%lu divergences=%lu\n",
            Sum.Gates, Sum.CallOuts, Sum.Lines, divergenceCount());
}

/// Only the elected copy has any state, and that one is never unloaded.
[[gnu::destructor(101)]] static void finish() {
  char Room[256];
  Output Out(Room);
  printStatistics(Out);
  if (options().Stats)
    Out.flush();
  retireHelpers();
}

} // namespace mvx
