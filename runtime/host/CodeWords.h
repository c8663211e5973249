// Tells code pointers from data in the words that cross a gate.

#ifndef MVX_RUNTIME_HOST_CODEWORDS_H
#define MVX_RUNTIME_HOST_CODEWORDS_H

#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"

namespace mvx {

/// isCode, with the common answer inline.
inline bool isCodeAddress(u64 Word) {
  return codeFilter()[static_cast<u16>(Word >> 16)] != 0 && isCode(Word);
}

/// Which of the values that the host hands to the variants it vouches for: a
/// pointer to a function, or an integer that the program made from one.
inline u64 vouchedWords(const u64 *Words, u64 Count, u64 Pointers) {
  u64 Vouched = 0;
  for (u64 I = 0; I < Count && I < 64; ++I)
    if (isCodeAddress(Words[I]) &&
        (isExposed(Words[I]) ||
         ((Pointers >> I & 1) && isFunctionEntry(Words[I] & CodePointerBits))))
      Vouched |= u64{1} << I;
  return Vouched;
}

} // namespace mvx

#endif
