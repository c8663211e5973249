// A bit for each byte of a line.

#ifndef MVX_RUNTIME_HOST_LINEBITS_H
#define MVX_RUNTIME_HOST_LINEBITS_H

#include "runtime/protocol/Basics.h"

#include <algorithm>
#include <bit>
#include <emmintrin.h>

namespace mvx {

struct LineBits {
  u64 Parts[LineSize / 64] = {};

  static constexpr LineBits all() {
    return {{~u64{0}, ~u64{0}, ~u64{0}, ~u64{0}}};
  }

  /// Where two lines differ.
  static LineBits between(const u8 *Left, const u8 *Right) {
    LineBits Bits;
#pragma clang loop unroll(full)
    for (u64 At = 0; At < LineSize; At += sizeof(__m128i))
      Bits.Parts[At / 64] |= static_cast<u64>(_mm_movemask_epi8(_mm_cmpeq_epi8(
                                 loadUnaligned<__m128i>(Left + At),
                                 loadUnaligned<__m128i>(Right + At))))
                             << At % 64;
    for (u64 &Part : Bits.Parts)
      Part = ~Part;
    return Bits;
  }

  bool any() const { return (Parts[0] | Parts[1] | Parts[2] | Parts[3]) != 0; }
  bool has(u64 At) const { return Parts[At / 64] >> At % 64 & 1; }
  void remove(u64 At) { Parts[At / 64] &= ~(u64{1} << At % 64); }

  /// The 64 bits from \p Shift past the start of a part; \p Shift is not 0.
  u64 from(u64 Part, unsigned Shift) const {
    return Parts[Part] >> Shift |
           (Part + 1 < LineSize / 64 ? Parts[Part + 1] << (64 - Shift) : 0);
  }

  /// The bits of the aligned word at \p At.
  u8 word(u64 At) const { return Parts[At / 64] >> At % 64; }
  void removeFromWord(u64 At, u8 Bits) {
    Parts[At / 64] &= ~(u64{Bits} << At % 64);
  }

  /// The first byte from \p At on whose bit is set, or LineSize.
  u64 next(u64 At) const {
    for (; At < LineSize; At = alignDown(At, 64) + 64)
      if (u64 Rest = Parts[At / 64] >> At % 64)
        return At + std::countr_zero(Rest);
    return LineSize;
  }

  /// Visits the offset of each aligned word that has a bit set.
  template <typename Visitor> void eachWord(Visitor Visit) const {
    for (u64 At = next(0); At < LineSize; At = next(At + WordSize))
      Visit(At = alignDown(At, WordSize));
  }

  LineBits &operator|=(const LineBits &Other) {
    for (u64 I = 0; I < LineSize / 64; ++I)
      Parts[I] |= Other.Parts[I];
    return *this;
  }
};

inline bool linesEqual(const u8 *Left, const u8 *Right) {
  using Block = u64 __attribute__((vector_size(16)));
  Block Difference{};
  for (u64 At = 0; At < LineSize; At += sizeof(Block))
    Difference |=
        loadUnaligned<Block>(Left + At) ^ loadUnaligned<Block>(Right + At);
  return (Difference[0] | Difference[1]) == 0;
}

/// Of the six bytes of an address in a position-independent module.
constexpr u8 LeastModuleTopByte = 0x55;

inline bool hasZeroPair(const u8 *Line) {
  __m128i Least = _mm_set1_epi8(-1);
#pragma clang loop unroll(full)
  for (u64 Step = 0; Step < LineSize; Step += sizeof(__m128i)) {
    const u8 *At = Line + std::min(Step, LineSize - sizeof(__m128i) - 1);
    Least = _mm_min_epu8(Least, _mm_or_si128(loadUnaligned<__m128i>(At),
                                             loadUnaligned<__m128i>(At + 1)));
  }
  return _mm_movemask_epi8(_mm_cmpeq_epi8(Least, _mm_setzero_si128())) != 0;
}

/// Where an address could start that ends within the line: its top two bytes
/// are zero, and off an aligned word, the byte below them is a module's. Most
/// text and compressed data has no such place.
inline LineBits addressStarts(const u8 *Line) {
  constexpr u64 AlignedBytes = 0x0101010101010101;
  auto Scan = [&](auto Test) {
    LineBits Bits;
#pragma clang loop unroll(full)
    for (u64 At = 0; At < LineSize; At += sizeof(__m128i))
      Bits.Parts[At / 64] |= static_cast<u64>(_mm_movemask_epi8(
                                 Test(loadUnaligned<__m128i>(Line + At))))
                             << At % 64;
    return Bits;
  };
  // The top bytes of these two lie in the next line.
  auto IsTop = [](u8 Byte) {
    return Byte >= LeastModuleTopByte && Byte < 0x80;
  };
  LineBits Tail;
  Tail.Parts[LineSize / 64 - 1] =
      u64{IsTop(Line[LineSize - 2]) && Line[LineSize - 1] == 0} << 57 |
      u64{IsTop(Line[LineSize - 1])} << 58;
  if (!hasZeroPair(Line))
    return Tail;

  LineBits Zero = Scan(
      [](__m128i Bytes) { return _mm_cmpeq_epi8(Bytes, _mm_setzero_si128()); });
  LineBits Starts;
  for (u64 I = 0; I < LineSize / 64; ++I)
    Starts.Parts[I] = Zero.from(I, 6) & Zero.from(I, 7) &
                      ~(Zero.from(I, 2) & Zero.from(I, 3) & Zero.from(I, 5));
  if (!Starts.any())
    return Tail;
  LineBits High = Scan([](__m128i Bytes) {
    return _mm_cmpgt_epi8(Bytes, _mm_set1_epi8(LeastModuleTopByte - 1));
  });
  for (u64 I = 0; I < LineSize / 64; ++I)
    Starts.Parts[I] &= AlignedBytes | High.from(I, 5);
  return Starts |= Tail;
}

} // namespace mvx

#endif
