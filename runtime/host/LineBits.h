// A bit for each byte of a line.

#ifndef MVX_RUNTIME_HOST_LINEBITS_H
#define MVX_RUNTIME_HOST_LINEBITS_H

#include "runtime/protocol/Basics.h"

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

/// Whether a word of the line has the top bits of an address. Most text and
/// compressed data has none.
inline bool mayHoldAddress(const u8 *Line) {
  __m128i Zeroes = _mm_setzero_si128();
  for (u64 At = 0; At < LineSize; At += sizeof(__m128i))
    Zeroes =
        _mm_or_si128(Zeroes, _mm_cmpeq_epi16(loadUnaligned<__m128i>(Line + At),
                                             _mm_setzero_si128()));
  constexpr int TopOfEachWord = 0xc0c0;
  return (_mm_movemask_epi8(Zeroes) & TopOfEachWord) != 0;
}

} // namespace mvx

#endif
