// The tags of heap blocks. A block's first word has HeapStart, and its tail
// tells its size, so nothing here depends on the allocator. Each operation has
// an inline path for a small block that lies within a page.

#ifndef MVX_RUNTIME_HOST_GUARDSHEAP_H
#define MVX_RUNTIME_HOST_GUARDSHEAP_H

#include "runtime/host/Guards.h"

namespace mvx {

/// What the interposer in libmvx-heap.a has found out. Written once.
struct HeapFacts {
  /// Any memory that the allocator takes back loses its guards.
  std::atomic<bool> SeesEveryRelease;
  /// Whatever malloc and operator new return is a block of glibc's.
  std::atomic<bool> OnlyGlibc;
};
MVX_EXTERN_STATE HeapFacts TheHeap;

void guardLargeHeapBlock(Range Bytes, Range Footprint);
std::optional<Object> largeHeapBlockAt(u64 Address);

/// \p Footprint is whole words: at most one in front of \p Bytes, and at least
/// one byte behind them.
[[gnu::always_inline]] inline void guardHeapBlock(Range Bytes,
                                                  Range Footprint) {
  if (!fitsInPage(Footprint)) [[unlikely]]
    return guardLargeHeapBlock(Bytes, Footprint);
  u8 *Tags = writableTags(Footprint.Begin);
  fillTags(Tags, Footprint.Size / WordSize, 0);
  if (Footprint.Begin != Bytes.Begin)
    *Tags++ = tag::HeapFront;
  u64 Whole = Bytes.Size / WordSize;
  u64 Words = (Footprint.end() - Bytes.Begin) / WordSize;
  u8 Tail = tag::HeapTail | Bytes.Size % WordSize;
  fillTags(Tags + Whole, Words - Whole, tag::HeapTail);
  Tags[Whole] = Tail;
  Tags[0] = tag::HeapStart | (Whole == 0 ? Tail : 0);
}

[[gnu::always_inline]] inline std::optional<Object> heapBlockAt(u64 Address) {
  constexpr u64 Window = 2 * sizeof(Block16) * WordSize;
  ChunkShadow *Shadow = findShadow(Address);
  if (!Shadow || Address % WordSize != 0)
    return std::nullopt;
  const u8 *Tags = Shadow->tags(Address);
  if (!(*Tags & tag::HeapStart))
    return std::nullopt;
  if (Address % ChunkSize - WordSize > ChunkSize - WordSize - Window)
    return largeHeapBlockAt(Address);

  auto Match = [&](u8 Bits, u8 Value) -> u64 {
    return matchTags(Tags, Bits, Value) | matchTags(Tags + 16, Bits, Value)
                                              << 16;
  };
  u64 Others = Match(tag::HeapStart, tag::HeapStart) - 1;
  u64 Tails = Match(tag::KindBits, tag::HeapTail) & (Others - 1) & ~Others;
  u64 Words = std::bit_width(Tails);
  if (Words == 0 || Words == Window / WordSize) [[unlikely]]
    return largeHeapBlockAt(Address);
  u64 Whole = std::countr_zero(Tails);
  u64 Front = Tags[-1] == tag::HeapFront ? WordSize : 0;
  return Object{ObjectKind::HeapBlock,
                {Address, Whole * WordSize + tag::detail(Tags[Whole])},
                {Address - Front, Front + Words * WordSize},
                (*Tags & tag::Freed) != 0};
}

/// The words that get the flag Freed. There is one even if \p Bytes is empty.
constexpr Range freedWords(Range Bytes) {
  return {Bytes.Begin, alignDown(Bytes.Size, WordSize) + WordSize};
}

[[gnu::always_inline]] inline void changeTagsInline(Range Words, u8 Keep,
                                                    u8 Add) {
  if (fitsInPage(Words)) [[likely]]
    changeTags(writableTags(Words.Begin), Words.Size / WordSize, Keep, Add);
  else
    changeTags(Words, Keep, Add);
}

[[gnu::always_inline]] inline void clearTagsInline(Range Words) {
  if (fitsInPage(Words)) [[likely]]
    fillTags(writableTags(Words.Begin), Words.Size / WordSize, 0);
  else
    clearTags(Words);
}

/// Unlike setFreed, this need not keep the tags of a pool inside the block.
[[gnu::always_inline]] inline void poisonForGood(Range Bytes) {
  Range Words = freedWords(Bytes);
  if (!fitsInPage(Words)) [[unlikely]]
    return changeTags(Words, 0xff, tag::Freed);
  u8 *Tags = writableTags(Words.Begin);
  u64 Whole = Bytes.Size / WordSize;
  u8 Tail = tag::Freed | tag::HeapTail | Bytes.Size % WordSize;
  fillTags(Tags, Whole + 1, tag::Freed);
  Tags[Whole] = Tail;
  Tags[0] = tag::HeapStart | (Whole == 0 ? Tail : tag::Freed);
}

} // namespace mvx

#endif
