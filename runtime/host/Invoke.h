// The one frame through which every call-out goes. It catches exceptions, and
// it is where a longjmp to a setjmp of the compartment lands.

#ifndef MVX_RUNTIME_HOST_INVOKE_H
#define MVX_RUNTIME_HOST_INVOKE_H

#include "runtime/protocol/Records.h"

namespace mvx {

/// InvokeFrame.S knows this layout.
struct Invocation {
  /// Null to call Target as a setjmp, with the first two words.
  void (*Thunk)(u64 Target, u64 *Words);
  u64 Target;
  u64 JumpToken;
  bool Running;
  u64 Words[MaxWords];
};

/// An activation must always call this with the same stack pointer: a longjmp
/// comes back as the return of whichever call is running then. The words are
/// left as Outcome describes.
Outcome invoke(Invocation &Call) asm("mvx_invoke");

/// Throws \p Exception on from a gate.
[[noreturn]] void rethrow(u64 Exception);

} // namespace mvx

#endif
