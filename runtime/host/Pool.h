// The activations of the process. There are as many as have ever run at once.

#ifndef MVX_RUNTIME_HOST_POOL_H
#define MVX_RUNTIME_HOST_POOL_H

#include "runtime/host/Activation.h"

namespace mvx {

/// A loaded module that has gates.
struct Compartment {
  /// Different for each load; 0 while this entry is unused.
  std::atomic<u64> Serial;
};

/// An activation, and who has it.
struct Lease {
  static constexpr u64 Free = 0;
  static constexpr u64 Changing = 1;

  /// Otherwise it is in use, and the word at Proof holds this same number for
  /// as long as the gate's frame is there. A longjmp gives no other sign.
  std::atomic<u64> Ticket = Changing;
  std::atomic<u64> Proof = 0;
  std::atomic<const void *> Thread = nullptr;
  u64 Uses = 0;

  // Written only by the holder.
  std::atomic<const Compartment *> Parent = nullptr;
  std::atomic<const Module *> Described = nullptr;
  std::atomic<u64> Serial = 0;

  Activation Running;
};

/// \p Proof is a variable in the caller's frame.
Lease &acquire(const Compartment &Open, const Module &Described,
               volatile u64 &Proof);
void release(Lease &Held, u64 Proof);

std::span<const std::atomic<Lease *>> allLeases();

/// Whether a gate that this thread entered holds it.
bool isHeldHere(const Lease &Each);

} // namespace mvx

#endif
