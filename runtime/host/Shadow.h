// What the runtime knows about each address, and the memory that is its own.
// Everything here is lock-free and safe in a signal handler.

#ifndef MVX_RUNTIME_HOST_SHADOW_H
#define MVX_RUNTIME_HOST_SHADOW_H

#include "runtime/host/State.h"
#include "runtime/protocol/Basics.h"

#include <atomic>

namespace mvx {

/// Describes one chunk. Only the pages of it that are written cost memory, and
/// it is never unmapped. Each accessor takes an address in the chunk.
class ChunkShadow {
public:
  /// Completes a shadow that is all zeroes.
  void prepare() { MarkedWords[ChunkSize / LineSize] = ~u32{0}; }

  /// The mark that starts in the word, packed.
  std::atomic<u64> &mark(u64 At) { return Marks[At % ChunkSize / WordSize]; }
  /// Bit N: a mark may overlap word N of the line. Lines are consecutive.
  std::atomic<u32> *markedWords(u64 At) {
    return &MarkedWords[At % ChunkSize / LineSize];
  }
  /// The bits of the line and of the next, which has them all if it is in
  /// another chunk.
  u64 markedWordsOfTwoLines(u64 At) {
    using Pair [[gnu::aligned(4), gnu::may_alias]] = u64;
    return *reinterpret_cast<volatile Pair *>(markedWords(At));
  }
  /// Whether the page has ever had a mark.
  std::atomic<bool> &markedPage(u64 At) {
    return MarkedPages[At % ChunkSize / PageSize];
  }
  /// Bit N: a function that starts in word N of the line was exposed.
  std::atomic<u32> &exposedWords(u64 At) {
    return ExposedWords[At % ChunkSize / LineSize];
  }
  /// The number of the module with code or protected memory in the page, or 0.
  std::atomic<u16> &module(u64 At) {
    return Modules[At % ChunkSize / PageSize];
  }
  /// What Poison.h says of the word, and of those after it.
  u8 *tags(u64 At) { return &Tags[At % ChunkSize / WordSize]; }
  /// False if all tags of the page are 0.
  std::atomic<bool> &taggedPage(u64 At) {
    return TaggedPages[At % ChunkSize / PageSize];
  }

private:
  std::atomic<u64> Marks[ChunkSize / WordSize];
  /// With room for a vector load at the last word.
  u8 Tags[ChunkSize / WordSize + sizeof(Block16)];
  std::atomic<bool> TaggedPages[ChunkSize / PageSize];
  std::atomic<u32> ExposedWords[ChunkSize / LineSize];
  std::atomic<u32> MarkedWords[ChunkSize / LineSize + 1];
  std::atomic<bool> MarkedPages[ChunkSize / PageSize];
  std::atomic<u16> Modules[ChunkSize / PageSize];
};

/// An entry for each chunk: the address of its shadow or 0, plus OwnBit.
struct ShadowTable {
  using Entry = std::atomic<u64>;
  static constexpr u64 OwnBit = 1;

  std::atomic<Entry *> Entries;
  /// 0 until Entries is set, so that one comparison guards a look-up.
  std::atomic<u64> Count;

  bool covers(u64 Address) const {
    return Address / ChunkSize < Count.load(std::memory_order_acquire);
  }
  Entry &at(u64 Address) const {
    return Entries.load(std::memory_order_relaxed)[Address / ChunkSize];
  }
  ChunkShadow *shadowAt(u64 Address) const {
    return toPointer<ChunkShadow>(at(Address).load(std::memory_order_acquire) &
                                  ~OwnBit);
  }
};

MVX_EXTERN_STATE ShadowTable Shadows;

/// Makes the table if there is none.
ShadowTable::Entry *shadowEntries();
/// Lets this copy of the runtime read the elected copy's table.
void shareShadowEntries(ShadowTable::Entry *Entries);

/// Null if nothing is known about the chunk.
inline ChunkShadow *findShadow(u64 Address) {
  return Shadows.covers(Address) ? Shadows.shadowAt(Address) : nullptr;
}

ChunkShadow &makeShadow(u64 Address);

/// \p Address is below AddressLimit.
inline ChunkShadow &shadowOf(u64 Address) {
  ChunkShadow *Found = findShadow(Address);
  return Found ? *Found : makeShadow(Address);
}

/// Maps zeroes, in whole aligned chunks, that are never served to a variant.
void *mapOwn(u64 Size);
void unmapOwn(void *Memory, u64 Size);
/// For chunks that were mapped in another way.
void setOwn(u64 Chunk, bool Own);

inline bool isOwn(u64 Address) {
  return Shadows.covers(Address) &&
         (Shadows.at(Address).load(std::memory_order_relaxed) &
          ShadowTable::OwnBit);
}

} // namespace mvx

#endif
