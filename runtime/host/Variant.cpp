// Sets a variant up, and moves it between the host's thread and a process.

#include "runtime/host/Variant.h"
#include "runtime/host/Shadow.h"

#include <bit>
#include <cstring>
#include <sys/random.h>

namespace mvx {

MVX_STATE static std::atomic<u64> SlotsTaken;

void HostOwner::claimed(u64 Chunk) {
  // A window is sparse: huge pages would multiply its cost.
  systemCall(SYS_madvise, Chunk, ChunkSize, MADV_NOHUGEPAGE);
  setOwn(Chunk, true);
}
void HostOwner::released(u64 Chunk) { setOwn(Chunk, false); }
u64 HostOwner::nextSlot() { return SlotsTaken++; }

/// The keys of a follower are all different, so any two alias classes differ.
/// None can pass for poison, or for a byte of a code pointer.
static void chooseKeys(Tables &Head, unsigned Index) {
  constexpr u64 EachByte = 0x0101010101010101;
  u8 Random[256] = {};
  systemCall(SYS_getrandom, Random, sizeof(Random), GRND_NONBLOCK);
  u8 Unused[256];
  unsigned Count = 0;
  for (unsigned Key = 1; Key < 256; ++Key)
    if (Key != PoisonKeys[Index] &&
        !memchr(&CodeMasks[Index], static_cast<int>(Key), CodePointerBytes))
      Unused[Count++] = Key;
  Head.Keys[0] = PoisonKeys[Index] * EachByte;
  for (unsigned I = 1; I < KeyCount; ++I) {
    u8 &Chosen = Unused[Random[I] % Count];
    Head.Keys[I] = Chosen * EachByte;
    Chosen = Unused[--Count];
  }
}

/// Returns their size.
static u64 fillTables(Tables &Head, const Module &Described, u64 Mask) {
  u64 RouteCount = std::bit_ceil(2 * Described.DestinationCount + 1);
  u64 Size = sizeof(Tables) + Described.ImportCount * WordSize +
             RouteCount * sizeof(Route);
  if (Size > MaxTablesSize)
    fatal("the compartment names too many symbols; mark more functions "
          "mvx_trusted");
  Head.ImportCount = Described.ImportCount;
  Head.RouteMask = RouteCount - 1;

  u64 *Imports = payloadOf<u64>(Head);
  for (u64 I = 0; I < Described.ImportCount; ++I) {
    auto [Address, IsCode] = Described.Imports[I];
    Imports[I] = IsCode && Address != 0 ? Address ^ Mask : Address;
  }
  auto *Routes = reinterpret_cast<Route *>(Imports + Described.ImportCount);
  for (u64 I = 0; I < Described.DestinationCount; ++I) {
    auto [Address, Function, Row] = Described.Destinations[I];
    u64 Slot = routeHash(Address) % RouteCount;
    while (Routes[Slot].Address != 0 && Routes[Slot].Address != Address)
      Slot = (Slot + 1) % RouteCount;
    if (Routes[Slot].Address == 0)
      Routes[Slot] = {Address, static_cast<u32>(Function),
                      static_cast<u32>(Row)};
  }
  return Size;
}

void Variant::bind(const Module &Described, unsigned Index) {
  u64 Stack = Local.stack().Begin;
  if (Stack != 0)
    Local.close();
  else
    Stack = toAddress(mapOwn(VariantStackSize));
  Local.open(Described.Images[Index].Bytes, Stack);
  TablesSize = fillTables(*Local.tables(), Described, CodeMasks[Index]);
  if (Index != 0)
    chooseKeys(*Local.tables(), Index);
  reset();
}

void Variant::reset() {
  Process.end();
  InProcess = false;
  Local.wipe();
  systemCall(SYS_madvise, Local.stack().Begin, VariantStackSize, MADV_DONTNEED);
  Local.restart();
}

Launch Variant::launch(Range State) const {
  return {Local.image(),
          Local.stack().Begin,
          {toAddress(Local.tables()), TablesSize},
          State};
}

bool Variant::moveToProcess(bool Required) {
  InProcess = Process.engage() || Process.start(launch({}), Required);
  return InProcess;
}

void Variant::recall() {
  if (InProcess)
    Process.recall();
  InProcess = false;
}

void Variant::resumeInProcess() {
  if (!InProcess)
    InProcess = Process.start(launch(Local.savedState()), /*Required=*/true);
}

void Variant::endGate() {
  if (InProcess)
    Process.disengage();
  else
    Local.trim();
  InProcess = false;
}

} // namespace mvx
