// The shadow of guards: a tag of one byte for each word of host memory.
//
// Guarded objects start at a word and no two share one, so a tag is written
// only by the thread that owns the object, with plain stores. The program's own
// synchronisation orders them. Everything here is safe in a signal handler.

#ifndef MVX_RUNTIME_HOST_POISON_H
#define MVX_RUNTIME_HOST_POISON_H

#include "runtime/host/Shadow.h"

#include <algorithm>
#include <bit>
#include <emmintrin.h>

namespace mvx {

/// A tag is a kind, a detail of three bits, and two flags.
namespace tag {

constexpr u8 DetailBits = 0x07;
constexpr u8 KindBits = 0x38;
/// The whole word is poisoned. The rest of the tag stays, for an undo.
constexpr u8 Freed = 0x40;
/// A heap block starts here. A pool block's guard may start here too.
constexpr u8 HeapStart = 0x80;

/// Not poisoned.
constexpr u8 Open = 0 << 3;
constexpr u8 OpenedPoolFront = Open | 1;
/// A deallocator was given this address, and there may be no padding behind it.
constexpr u8 Unpadded = Open | 2;

/// A guard in front of an object.
constexpr u8 Front = 1 << 3;
constexpr u8 HeapFront = Front | 0;
constexpr u8 PoolFront = Front | 1;
constexpr u8 UnsizedPoolFront = Front | 2; ///< The block has lost its tail.
constexpr u8 LocalFront = Front | 3;
constexpr u8 GlobalFront = Front | 4;

/// The word before a pool block: poisoned, or open after its release. The
/// detail is how far the front guard was moved to align it.
constexpr u8 PoolMark = 2 << 3;
constexpr u8 OpenedPoolMark = 3 << 3;

/// A guard behind an object. The detail is how many bytes are the object's.
constexpr u8 HeapTail = 4 << 3;
constexpr u8 PoolTail = 5 << 3;
constexpr u8 VariableTail = 6 << 3;

constexpr u8 kind(u8 Tag) { return Tag & KindBits; }
constexpr u8 detail(u8 Tag) { return Tag & DetailBits; }
constexpr u8 withoutFlags(u8 Tag) { return Tag & (KindBits | DetailBits); }
constexpr bool isTail(u8 Tag) { return kind(Tag) >= HeapTail; }

/// Bit N: byte N of the word is poisoned.
constexpr u8 poison(u8 Tag) {
  if ((Tag & Freed) || kind(Tag) == Front || kind(Tag) == PoolMark)
    return 0xff;
  return isTail(Tag) ? 0xff << detail(Tag) : 0;
}

} // namespace tag

constexpr Range between(u64 Begin, u64 End) { return {Begin, End - Begin}; }

constexpr Range wordsAround(Range Bytes) {
  Bytes = Bytes.clippedTo({0, AddressLimit});
  return Bytes.Size == 0 ? Range{}
                         : between(alignDown(Bytes.Begin, WordSize),
                                   alignUp(Bytes.end(), WordSize));
}

inline u8 tagAt(u64 Address) {
  ChunkShadow *Shadow = findShadow(Address);
  return Shadow ? *Shadow->tags(Address) : 0;
}

constexpr bool fitsInPage(Range Bytes) {
  return Bytes.Size <= PageSize - Bytes.Begin % PageSize;
}

/// The tags from \p Address to the end of its page, for writing.
inline u8 *writableTags(u64 Address) {
  ChunkShadow &Shadow = shadowOf(Address);
  if (!Shadow.taggedPage(Address).load(std::memory_order_relaxed))
    Shadow.taggedPage(Address).store(true, std::memory_order_relaxed);
  return Shadow.tags(Address);
}

inline void setTag(u64 Address, u8 Tag) { *writableTags(Address) = Tag; }

/// Replaces each tag by `Tag & Keep | Add`, and touches none beyond \p Count.
/// Most runs are short, and a call of memset would cost more than they do.
[[gnu::always_inline]] inline void changeTags(u8 *Tags, u64 Count, u8 Keep,
                                              u8 Add) {
  auto InSteps = [&]<typename T>(T Ones) {
    auto Changed = [&](u64 At) -> T {
      return (loadUnaligned<T>(Tags + At) & Ones * Keep) | Ones * Add;
    };
    T Last = Changed(Count - sizeof(T));
    u64 At = 0;
#pragma clang loop unroll(disable) vectorize(disable)
    do {
      storeUnaligned(Tags + At, Changed(At));
      asm("" : "+r"(At));
    } while ((At += sizeof(T)) + sizeof(T) < Count);
    storeUnaligned(Tags + Count - sizeof(T), Last);
  };
  if (Count >= 64)
    InSteps(Block16{} + 1);
  else if (Count >= 8)
    InSteps(u64{0x0101010101010101});
  else if (Count >= 4)
    InSteps(u32{0x01010101});
  else if (Count >= 2)
    InSteps(u16{0x0101});
  else if (Count == 1)
    InSteps(u8{1});
}

/// Sizes vary too much to be predicted, so this has no loop for a short run:
/// the stores that are not needed fall on the last tags again.
[[gnu::always_inline]] inline void fillTags(u8 *Tags, u64 Count, u8 Tag) {
  constexpr u64 Short = 32;
  if (Count > Short) [[unlikely]]
    return changeTags(Tags, Count, 0, Tag);
  if (Count >= sizeof(u32)) {
#pragma clang loop unroll(full)
    for (u64 At = 0; At < Short; At += sizeof(u32))
      storeUnaligned(Tags + std::min(At, Count - sizeof(u32)),
                     u32{0x01010101} * Tag);
  } else if (Count != 0) {
    Tags[0] = Tags[Count / 2] = Tags[Count - 1] = Tag;
  }
}

// These take whole words, and skip the pages that have no tags where they can.

void changeTags(Range Words, u8 Keep, u8 Add);
inline void fillTags(Range Words, u8 Tag) { changeTags(Words, 0, Tag); }
inline void clearTags(Range Words) { changeTags(Words, 0, 0); }

/// The first or the last word whose tag has one of \p Bits, or 0.
u64 firstTagged(Range Words, u8 Bits = 0xff);
u64 lastTagged(Range Words, u8 Bits = 0xff);

/// The first word that starts a heap block or lies in the tail of one, or 0.
u64 firstHeapEdge(Range Words);

/// Poisons from \p End, where an object ends, to the word boundary \p Limit.
void setTail(u64 End, u64 Limit, u8 Kind);

/// Bit N: tag N of the 16 at \p Tags, of which only \p Bits count, is \p Value.
inline u32 matchTags(const u8 *Tags, u8 Bits, u8 Value) {
  return _mm_movemask_epi8((loadUnaligned<Block16>(Tags) & Bits) == Value);
}

inline u32 taggedWordsOfLine(const u8 *Tags) {
  static_assert(LineSize / WordSize == 2 * sizeof(Block16));
  return ~(matchTags(Tags, 0xff, 0) | matchTags(Tags + 16, 0xff, 0) << 16);
}

/// Turns the tags of a line's \p Words into a bit for each byte. Returns
/// whether any is set.
bool expandPoison(const u8 *Tags, u32 Words, u64 (&Bits)[LineSize / 64]);

} // namespace mvx

#endif
