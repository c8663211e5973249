// Copies and fills bytes that are known to be there.

#include "runtime/variant/Variant.h"

namespace mvx {

/// For sizes from one T to two.
template <typename T> static void moveEnds(u8 *To, const u8 *From, u64 Size) {
  T Head = loadUnaligned<T>(From);
  T Tail = loadUnaligned<T>(From + Size - sizeof(T));
  storeUnaligned(To, Head);
  storeUnaligned(To + Size - sizeof(T), Tail);
}

/// From this size on, the processor's string instructions are faster.
constexpr u64 LongRun = 2048;

void moveBytes(void *Destination, const void *Source, u64 Size) {
  auto *To = static_cast<u8 *>(Destination);
  const auto *From = static_cast<const u8 *>(Source);
  if (Size <= 32) {
    if (Size >= 16)
      moveEnds<Block16>(To, From, Size);
    else if (Size >= 8)
      moveEnds<u64>(To, From, Size);
    else if (Size >= 4)
      moveEnds<u32>(To, From, Size);
    else if (Size >= 2)
      moveEnds<u16>(To, From, Size);
    else if (Size == 1)
      *To = *From;
    return;
  }
  if (toAddress(To) - toAddress(From) < Size) {
    auto Head = loadUnaligned<Block16>(From);
    for (u64 End = Size; End > 16; End -= 16)
      storeUnaligned(To + End - 16, loadUnaligned<Block16>(From + End - 16));
    storeUnaligned(To, Head);
  } else if (Size >= LongRun && toAddress(From) - toAddress(To) >= Size) {
    asm volatile("rep movsb" : "+D"(To), "+S"(From), "+c"(Size) : : "memory");
  } else {
    auto Tail = loadUnaligned<Block16>(From + Size - 16);
    for (u64 Offset = 0; Offset + 16 < Size; Offset += 16)
      storeUnaligned(To + Offset, loadUnaligned<Block16>(From + Offset));
    storeUnaligned(To + Size - 16, Tail);
  }
}

void fillBytes(void *Destination, u8 Byte, u64 Size) {
  auto *To = static_cast<u8 *>(Destination);
  Block16 Pattern = Block16{} + Byte;
  if (Size < 16) {
    moveBytes(To, &Pattern, Size);
  } else if (Size >= LongRun) {
    asm volatile("rep stosb" : "+D"(To), "+c"(Size) : "a"(Byte) : "memory");
  } else {
    for (u64 Offset = 0; Offset + 16 < Size; Offset += 16)
      storeUnaligned(To + Offset, Pattern);
    storeUnaligned(To + Size - 16, Pattern);
  }
}

} // namespace mvx
