// Answers questions about guarded objects of every kind, and starts guards.

#include "runtime/host/Guards.h"
#include "runtime/host/GuardsHeap.h"
#include "runtime/host/GuardsPools.h"
#include "runtime/host/GuardsVariables.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Modules.h"

#include <dlfcn.h>

namespace mvx {

/// In libmvx-heap.a, which only an executable has. Returns false if a release
/// or a jump could go unseen.
[[gnu::weak, gnu::visibility("hidden")]] bool startHeapGuards();

void startGuards() {
  MVX_STATE static std::atomic<bool> Started;
  if (Started.exchange(true))
    return;
  KeepErrno Errno;
  guardGlobalsOfModules();
  if (&startHeapGuards && startHeapGuards())
    raiseAlert(alert::Guards);
}

std::optional<u64> firstPoisoned(Range Bytes) {
  Bytes.Size = std::min(Bytes.Size, AddressLimit);
  Range Words = Bytes.Begin < AddressLimit ? wordsAround(Bytes) : Range{};
  while (u64 Word = firstTagged(Words, tag::KindBits | tag::Freed)) {
    // The poisoned bytes of a word are its last.
    u8 Poison = tag::poison(tagAt(Word));
    u64 First = std::max(Bytes.Begin, Word + std::countr_zero(Poison));
    if (Poison != 0 && Bytes.contains(First))
      return First;
    Words = between(Word + WordSize, Words.end());
  }
  return std::nullopt;
}

std::optional<Object> blockAt(u64 Address) {
  std::optional<Object> Block = heapBlockAt(Address);
  return Block ? Block : poolBlockAt(Address);
}

/// The innermost object whose footprint has \p Address, and that starts at most
/// \p Reach bytes before it.
static std::optional<Object> enclosingObject(u64 Address, u64 Reach) {
  if (Address >= AddressLimit)
    return std::nullopt;
  // It may be in a front guard, so the object may start behind it.
  Range Words = wordsAround(
      between(Address - std::min(Address, Reach), Address + GuardSize + 1));
  while (u64 Word = lastTagged(Words, tag::KindBits | tag::HeapStart)) {
    for (std::optional<Object> Found :
         {poolBlockAt(Word + WordSize), variableAt(Word + WordSize),
          heapBlockAt(Word)})
      if (Found && Found->Footprint.contains(Address))
        return Found;
    // Heap blocks do not nest.
    if ((tagAt(Word) & tag::HeapStart) && Word < Address)
      break;
    Words = between(Words.Begin, Word);
  }
  return std::nullopt;
}

std::optional<Object> objectAround(u64 Address) {
  return enclosingObject(Address, u64{1} << 32);
}

bool cannotBeBlock(u64 Address) {
  if (!TheHeap.OnlyGlibc.load(std::memory_order_relaxed) || Address == 0)
    return false;
  dl_find_object Module;
  if (Address % alignof(std::max_align_t) != 0 || Address >= AddressLimit ||
      _dl_find_object(toPointer<void>(Address), &Module) == 0)
    return true;
  // Blocks from before guards started come here too, so this must be quick. A
  // thread's stack may be such a block, but it does not start in a live frame.
  std::optional<Object> Around = enclosingObject(Address, 16 * PageSize);
  return isOnThreadStack(Address) || (Around && Around->Bytes.Begin != Address);
}

void setFreed(const Object &Block, bool Freed) {
  if (Block.Kind == ObjectKind::PoolBlock)
    return setPoolBlockFreed(Block, Freed);
  changeTags(freedWords(Block.Bytes), u8(~tag::Freed), Freed ? tag::Freed : 0);
}

} // namespace mvx
