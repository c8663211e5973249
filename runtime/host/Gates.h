// Where the rest of the runtime meets the code that runs gates.

#ifndef MVX_RUNTIME_HOST_GATES_H
#define MVX_RUNTIME_HOST_GATES_H

#include "runtime/protocol/Module.h"

#include <atomic>

namespace mvx {

struct Compartment;

/// Lives in each protected module.
using CompartmentSlot = std::atomic<Compartment *>;

/// Prepares a module that has gates. \p DefaultOptions may be null.
void openCompartment(CompartmentSlot &Slot, const Module &Described,
                     const char *(*DefaultOptions)());

/// The module is being unloaded, or the process is exiting.
void closeCompartment(CompartmentSlot &Slot);

/// Runs a gate of an open compartment. The result replaces \p Words.
void enterGate(Compartment &Open, const Gate &Entered, u64 *Words,
               PointerList List);

// Called by pointer lists. followListPointer returns 0 where the walk ends.
void visitListSlot(ListWalk *Walk, u64 Slot);
u64 followListPointer(ListWalk *Walk, u64 Slot);

/// The gate that is calling out on this thread, if any.
const Gate *runningGate();

/// Ends the helper processes before the program or its credentials change.
void retireHelpers();

// Divergences that are found outside a commit. Under on_divergence=log, these
// return.
void reportTaintedCall(u64 Slot, u64 CallerAddress);
void reportLeak(u64 Slot, u16 Row);
void reportPoisonedSend(u64 Address, u16 Row);

} // namespace mvx

#endif
