// Reads and writes the tags of ranges of any size. Never calls libc.

#include "runtime/host/Poison.h"

#include <array>

namespace mvx {

/// The start of \p Words, up to where its page ends, or its chunk if that has
/// no \p Shadow.
static Range firstPiece(Range Words, const ChunkShadow *Shadow) {
  u64 Unit = Shadow ? PageSize : ChunkSize;
  return {Words.Begin, std::min(Words.Size, Unit - (Words.Begin & (Unit - 1)))};
}

static bool isTagged(ChunkShadow *Shadow, u64 Address) {
  return Shadow && Shadow->taggedPage(Address).load(std::memory_order_relaxed);
}

void changeTags(Range Words, u8 Keep, u8 Add) {
  while (Words.Size != 0) {
    u64 At = Words.Begin;
    ChunkShadow *Shadow = Add ? &shadowOf(At) : findShadow(At);
    Range Piece = firstPiece(Words, Shadow);
    if (Add || isTagged(Shadow, At)) {
      changeTags(writableTags(At), Piece.Size / WordSize, Keep, Add);
      if (Piece.Size == PageSize && (Keep | Add) == 0)
        Shadow->taggedPage(At).store(false, std::memory_order_relaxed);
    }
    Words = between(Piece.end(), Words.end());
  }
}

/// \p Match gives a bit for each of 16 tags, and none for a tag of 0.
template <typename Matcher> static u64 firstMatch(Range Words, Matcher Match) {
  constexpr u64 Step = sizeof(Block16) * WordSize;
  while (Words.Size != 0) {
    ChunkShadow *Shadow = findShadow(Words.Begin);
    Range Piece = firstPiece(Words, Shadow);
    if (isTagged(Shadow, Piece.Begin)) {
      const u8 *Tags = Shadow->tags(Piece.Begin);
      for (u64 At = Piece.Begin; At < Piece.end();
           At += Step, Tags += sizeof(Block16)) {
        u16 Found = Match(Tags);
        if (u64 Word = At + std::countr_zero(Found) * WordSize;
            Found != 0 && Word < Piece.end())
          return Word;
      }
    }
    Words = between(Piece.end(), Words.end());
  }
  return 0;
}

u64 firstTagged(Range Words, u8 Bits) {
  return firstMatch(Words,
                    [=](const u8 *Tags) { return ~matchTags(Tags, Bits, 0); });
}

u64 firstHeapEdge(Range Words) {
  return firstMatch(Words, [](const u8 *Tags) {
    return matchTags(Tags, tag::KindBits, tag::HeapTail) |
           matchTags(Tags, tag::HeapStart, tag::HeapStart);
  });
}

u64 lastTagged(Range Words, u8 Bits) {
  for (u64 At = Words.end(); At > Words.Begin;) {
    At -= WordSize;
    ChunkShadow *Shadow = findShadow(At);
    if (!isTagged(Shadow, At))
      At = alignDown(At, Shadow ? PageSize : ChunkSize);
    else if (*Shadow->tags(At) & Bits)
      return At;
  }
  return 0;
}

void setTail(u64 End, u64 Limit, u8 Kind) {
  fillTags(between(alignDown(End, WordSize), Limit), Kind);
  setTag(End, Kind | End % WordSize);
}

bool expandPoison(const u8 *Tags, u32 Words, u64 (&Bits)[LineSize / 64]) {
  static constexpr std::array<u8, 256> Poison = [] {
    std::array<u8, 256> All{};
    for (unsigned Tag = 0; Tag < All.size(); ++Tag)
      All[Tag] = tag::poison(Tag);
    return All;
  }();
  u64 Any = 0;
  for (u64 &Each : Bits) {
    u64 Sum = 0;
    if (Words & 0xff)
#pragma clang loop unroll(full)
      for (unsigned I = 0; I < 8; ++I)
        Sum |= u64{Poison[Tags[I]]} << 8 * I;
    Any |= Each = Sum;
    Tags += 8;
    Words >>= 8;
  }
  return Any != 0;
}

} // namespace mvx
