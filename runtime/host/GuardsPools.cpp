// Guards the blocks of declared allocators. Never touches the blocks.
//
//   raw | 0-7 bytes | PoolFront | PoolMark | caller's bytes | PoolTail ...
//
// A pointer is moved only if its mark records that. So one without a mark,
// whether it is from before guards started or from another allocator, is raw.

#include "runtime/host/GuardsPools.h"
#include "runtime/host/GuardsHeap.h"
#include "runtime/host/GuardsVariables.h"

#include <sys/single_threaded.h>

namespace mvx {
namespace {

/// The two words in front of an address that may be a caller's pointer.
class FrontGuard {
public:
  explicit FrontGuard(u64 Address) : Address(Address) {
    if (Address % WordSize != 0)
      return;
    Mark = tagAt(Address - WordSize);
    if (Mark != 0)
      First = tag::withoutFlags(tagAt(Address - GuardSize));
  }

  bool isClosed() const {
    return tag::kind(Mark) == tag::PoolMark &&
           (First == tag::PoolFront || isUnsized());
  }
  bool isOpened() const {
    return tag::kind(Mark) == tag::OpenedPoolMark &&
           First == tag::OpenedPoolFront;
  }
  bool exists() const { return isClosed() || isOpened(); }
  bool isUnsized() const { return First == tag::UnsizedPoolFront; }
  bool isInFreedBlock() const { return Mark & tag::Freed; }
  u64 raw() const { return Address - GuardSize - tag::detail(Mark); }

  void open() const { set(tag::OpenedPoolFront, tag::OpenedPoolMark); }
  void close() const { set(tag::PoolFront, tag::PoolMark); }
  void loseSize() const { set(tag::UnsizedPoolFront, tag::PoolMark); }
  void remove() const { set(tag::Open, tag::Open); }

private:
  void set(u8 NewFirst, u8 Kind) const {
    constexpr u8 Flags = tag::HeapStart | tag::Freed;
    u8 *Tag = writableTags(Address - GuardSize);
    *Tag = (*Tag & Flags) | NewFirst;
    setTag(Address - WordSize,
           (Mark & Flags) | (Kind ? Kind | tag::detail(Mark) : 0));
  }

  u64 Address;
  u8 First = 0;
  u8 Mark = 0;
};

} // namespace

std::optional<Object> poolBlockAt(u64 Address) {
  FrontGuard Front(Address);
  if (!Front.exists() || Front.isUnsized() || Front.isInFreedBlock())
    return std::nullopt;
  // Any other kind means that the block holds a pool of its own.
  u64 Tail = firstTagged(between(Address, AddressLimit), tag::KindBits);
  if (tag::kind(tagAt(Tail)) != tag::PoolTail)
    return std::nullopt;
  Range Bytes = between(Address, Tail + tag::detail(tagAt(Tail)));
  return Object{ObjectKind::PoolBlock,
                Bytes,
                {Front.raw(), Bytes.Size + PoolPadding},
                (tagAt(Address) & tag::Freed) != 0};
}

void setPoolBlockFreed(const Object &Block, bool Freed) {
  FrontGuard Front(Block.Bytes.Begin);
  if (!Front.exists())
    return;
  if (!Freed) {
    changeTags(freedWords(Block.Bytes), u8(~tag::Freed), 0);
    return Front.close();
  }
  // The deallocator has run, and another thread may be taking the block now.
  if (Front.isOpened() && !__libc_single_threaded)
    return;
  Front.open();
  changeTags(freedWords(Block.Bytes), 0xff, tag::Freed);
}

/// A release function that was not declared has put a caller's pointer on the
/// free list. Returns false if it has room to be padded again, as the block of
/// an allocator that this one called has.
static bool reuseGuards(u64 Raw, u64 Size) {
  FrontGuard Front(Raw);
  if (!Front.isClosed() || FrontGuard(Raw + GuardSize).exists())
    return false;
  std::optional<Object> Old = poolBlockAt(Raw);
  if (Old && Old->Bytes.Size >= Size + PoolPadding)
    return false;
  if (!Old || Old->Bytes.Size < Size) {
    forgetGuards({Raw, Size});
    Front.loseSize();
  }
  return true;
}

/// Whether \p Padded runs out of the heap block or the variable that it is in.
static bool leavesItsObject(Range Padded) {
  Range Words = wordsAround(Padded);
  while (u64 Word = firstTagged(Words, tag::HeapTail)) {
    u8 Tag = tagAt(Word);
    if (tag::kind(Tag) != tag::PoolTail &&
        Word + tag::detail(Tag) < Padded.end())
      return true;
    Words = between(Word + WordSize, Words.end());
  }
  return false;
}

/// Removes what earlier blocks have left, as they do when a pool is reset.
static void clearFootprint(Range Padded) {
  Range Words = wordsAround(Padded);
  // The last word may begin the tail of the block that this one is in.
  u8 Last = tagAt(Words.end() - WordSize);
  if (Words.end() != Padded.end() && tag::isTail(Last) &&
      tag::detail(Last) >= Padded.end() % WordSize)
    Words.Size -= WordSize;
  changeTagsInline(Words, tag::HeapStart, 0);
}

void forgetPoolBlock(Range Padded) {
  // A block that was not padded has neighbours in these bytes.
  if (FrontGuard(alignUp(Padded.Begin, WordSize) + GuardSize).exists())
    clearFootprint(Padded);
}

u64 guardPoolBlock(u64 Raw, u64 Size) {
  if (!TheHeap.SeesEveryRelease.load(std::memory_order_relaxed) || Raw == 0 ||
      Raw >= AddressLimit || Size >= AddressLimit - Raw - PoolPadding ||
      isOnThreadStack(Raw) || isOwn(Raw))
    return Raw;
  Range Padded{Raw, Size + PoolPadding};
  if (tag::withoutFlags(tagAt(Raw)) == tag::Unpadded ||
      reuseGuards(Raw, Size) || leavesItsObject(Padded))
    return Raw;

  clearFootprint(Padded);
  u64 Front = alignUp(Raw, WordSize);
  u64 Address = Front + GuardSize;
  *writableTags(Front) |= tag::PoolFront;
  setTag(Front + WordSize, tag::PoolMark | (Front - Raw));
  setTail(Address + Size, alignDown(Padded.end(), WordSize), tag::PoolTail);
  return Address;
}

u64 rawPoolPointer(u64 Address) {
  FrontGuard Front(Address);
  if (Front.exists()) {
    Front.isUnsized() ? Front.remove() : Front.open();
    return Front.raw();
  }
  // It may come back from the free list, with no room for padding.
  if (TheHeap.SeesEveryRelease.load(std::memory_order_relaxed) &&
      Address != 0 && Address < AddressLimit &&
      tag::withoutFlags(tagAt(Address)) == tag::Open)
    *writableTags(Address) |= tag::Unpadded;
  return Address;
}

u64 releasePoolBlock(u64 Address) {
  if (std::optional<Object> Block = poolBlockAt(Address))
    setPoolBlockFreed(*Block, true);
  return rawPoolPointer(Address);
}

} // namespace mvx
