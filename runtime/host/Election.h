// Every protected module has a hidden copy of the runtime. The first in load
// order serves the process, and the others call it through a table. An ELF note
// leads to that table, so no symbol needs to be visible.

#ifndef MVX_RUNTIME_HOST_ELECTION_H
#define MVX_RUNTIME_HOST_ELECTION_H

#include "runtime/host/Gates.h"
#include "runtime/host/GuardsVariables.h"
#include "runtime/host/HostCalls.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"
#include "runtime/host/Provenance.h"
#include "runtime/host/Variadic.h"

/// A change to this list, or to a signature in it, changes ProtocolVersion.
#define MVX_SERVICES(X)                                                        \
  X(attachModule)                                                              \
  X(detachModule)                                                              \
  X(shadowEntries)                                                             \
  X(openCompartment)                                                           \
  X(closeCompartment)                                                          \
  X(enterGate)                                                                 \
  X(visitListSlot)                                                             \
  X(followListPointer)                                                         \
  X(isCode)                                                                    \
  X(originOfLoad)                                                              \
  X(markStore)                                                                 \
  X(exposeIfVouched)                                                           \
  X(vouchObject)                                                               \
  X(passVariadic)                                                              \
  X(receiveVariadic)                                                           \
  X(copyMarks)                                                                 \
  X(removeMarks)                                                               \
  X(beforeHostCall)                                                            \
  X(afterHostCall)                                                             \
  X(startGuards)                                                               \
  X(guardLocal)                                                                \
  X(unguardLocal)                                                              \
  X(forgetStackGuards)                                                         \
  X(guardPoolBlock)                                                            \
  X(releasePoolBlock)                                                          \
  X(reportTaintedCall)

namespace mvx {

struct Services {
  /// Equals `this` once the loader has relocated the module.
  const Services *Self;
#define MVX_FIELD(NAME) decltype(&mvx::NAME) NAME;
  MVX_SERVICES(MVX_FIELD) // NOLINT(readability-identifier-naming)
#undef MVX_FIELD
};

[[gnu::visibility("hidden")]] extern const Services
    OwnServices asm("mvx_services");

/// False while the loader is still relocating, as in an IFUNC resolver, when
/// libc may not be called. Can be false a little longer than that.
bool loaderHasFinished();

/// Every copy gets the same answer. Another ProtocolVersion is fatal.
const Services &electRuntime();

/// Keeps this copy's module loaded. Call it from that module's constructor: at
/// any earlier time the loader would run constructors out of order.
void pinThisModule();

} // namespace mvx

#endif
