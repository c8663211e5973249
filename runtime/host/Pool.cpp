// Hands out activations without a lock, and takes back those whose gate was
// left by a longjmp.

#include "runtime/host/Pool.h"
#include "runtime/host/Faults.h"

#include <new>

namespace mvx {

constexpr u64 MaxLeases = 2048;

/// Entries are set once, in any order, and their objects are never freed.
MVX_STATE static std::atomic<Lease *> Leases[MaxLeases];
MVX_STATE static std::atomic<u64> LeaseCount;

/// Where this thread starts its search. A commit could change it, so it is
/// only an index. Its address tells the threads apart.
static thread_local u32 Favourite;

std::span<const std::atomic<Lease *>> allLeases() {
  return {Leases, std::min(LeaseCount.load(), MaxLeases)};
}

static bool frameIsGone(const Lease &Each, u64 Ticket) {
  u64 Proof = Each.Proof.load(std::memory_order_relaxed);
  u64 Word = 0;
  if (isOwn(Proof))
    return *toPointer<volatile u64>(Proof) != Ticket;
  return !tryLoad(Proof, Word) || Word != Ticket;
}

bool isHeldHere(const Lease &Each) {
  u64 Ticket = Each.Ticket;
  return Ticket > Lease::Changing && Each.Thread == &Favourite &&
         !frameIsGone(Each, Ticket);
}

static bool serves(const Lease &Each, const Compartment &Open,
                   const Module &Described) {
  return Each.Described.load(std::memory_order_relaxed) == &Described &&
         Each.Serial.load(std::memory_order_relaxed) ==
             Open.Serial.load(std::memory_order_relaxed);
}

static bool take(Lease &Each, u64 Ticket) {
  return Each.Ticket.compare_exchange_strong(Ticket, Lease::Changing,
                                             std::memory_order_acquire);
}

template <typename Taker> static Lease *search(Taker Take) {
  u64 Count = allLeases().size();
  u64 Index = Favourite < Count ? Favourite : 0;
  for (u64 Left = Count; Left != 0; --Left) {
    if (Lease *Each = Leases[Index].load(std::memory_order_acquire);
        Each && Take(*Each)) {
      Favourite = Index;
      return Each;
    }
    Index = Index + 1 == Count ? 0 : Index + 1;
  }
  return nullptr;
}

/// Finds one that was abandoned or whose module is gone, or makes one.
[[gnu::noinline]] static Lease &provide(const Compartment &Open,
                                        const Module &Described) {
  armFaultHandler();
  Lease *Found = search([&](Lease &Each) {
    u64 Ticket = Each.Ticket;
    if (Ticket == Lease::Changing ||
        (!serves(Each, Open, Described) &&
         Each.Parent.load()->Serial == Each.Serial) ||
        (Ticket != Lease::Free && !frameIsGone(Each, Ticket)) ||
        !take(Each, Ticket))
      return false;
    if (Ticket != Lease::Free)
      Each.Running.abandon();
    return true;
  });
  if (Found)
    return *Found;

  u64 Index = LeaseCount++;
  if (Index >= MaxLeases)
    fatal("more than %lu gates are running at once; if gates call each other "
          "through the host, mark the functions between them mvx_member",
          MaxLeases);
  Found = new (mapOwn(sizeof(Lease))) Lease;
  Leases[Index] = Found;
  Favourite = Index;
  return *Found;
}

Lease &acquire(const Compartment &Open, const Module &Described,
               volatile u64 &Proof) {
  Proof = 0; // An abandoned gate may have had its frame just here.
  Lease *Held = search([&](Lease &Each) {
    return Each.Ticket.load(std::memory_order_relaxed) == Lease::Free &&
           serves(Each, Open, Described) && take(Each, Lease::Free);
  });
  if (!Held) [[unlikely]]
    Held = &provide(Open, Described);
  if (!serves(*Held, Open, Described)) [[unlikely]] {
    Held->Parent = &Open;
    Held->Described = &Described;
    Held->Serial = Open.Serial.load();
    Held->Running.bind(Described);
  }

  // Leases are a chunk apart, and the top bit sets it off from any address.
  u64 Ticket = (toAddress(Held) / ChunkSize + (++Held->Uses << 23)) | u64{1}
                                                                          << 63;
  Proof = Ticket;
  Held->Proof.store(toAddress(&Proof), std::memory_order_relaxed);
  Held->Thread.store(&Favourite, std::memory_order_relaxed);
  Held->Ticket.store(Ticket, std::memory_order_release);
  return *Held;
}

void release(Lease &Held, u64 Proof) {
  if (Held.Ticket.load(std::memory_order_relaxed) != Proof) [[unlikely]]
    fatal("a gate's stack was moved while it waited for a call-out; coroutines "
          "that copy their stacks must not switch inside a gate");
  Held.Ticket.store(Lease::Free, std::memory_order_release);
}

} // namespace mvx
