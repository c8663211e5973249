// The local functions that work on whole runs of lines. Those in local/ are
// built on them, and are checked like any member.

#include "runtime/variant/Stream.h"

#include <emmintrin.h>

namespace mvx {

/// Long runs go in pieces that stay in the cache between fetch and use.
constexpr u64 PieceSize = MaxFetchLines * LineSize;

/// How many of \p Size bytes lie before the next multiple of \p Unit.
static u64 upToBoundary(u64 Address, u64 Size, u64 Unit) {
  u64 Room = Unit - Address % Unit;
  return Size < Room ? Size : Room;
}

u64 findByte(u64 Address, u8 Byte, u64 Limit) {
  constexpr u64 Width = sizeof(__m128i);
  __m128i Pattern = _mm_set1_epi8(static_cast<char>(Byte));
  for (u64 Offset = 0; Offset < Limit;) {
    u64 At = Address + Offset;
    hold({At, 1}, Access::Read, 0);
    u32 Hits = _mm_movemask_epi8(_mm_cmpeq_epi8(
        inSegment<__m128i>(alignDown(At, Width) ^ WindowFlip), Pattern));
    if ((Hits >>= At % Width) != 0) {
      Offset += __builtin_ctz(Hits);
      return Offset < Limit ? Offset : Limit;
    }
    Offset += Width - At % Width;
  }
  return Limit;
}

[[gnu::always_inline]] static void move(u64 To, u64 From, u64 Size, u64 Key,
                                        u64 Caller) {
  Control &Block = control();
  Block.Copied[Block.CopyCount++ % (sizeof(Block.Copied) / sizeof(Range))] = {
      From, Size};
  bool Backward = To - From < Size;
  for (u64 Done = 0, Piece = 0; Done < Size; Done += Piece) {
    Piece = Backward ? Size : upToBoundary(To + Done, Size - Done, PieceSize);
    hold({From + Done, Piece}, Access::Read, 0);
    hold({To + Done, Piece}, Access::Overwrite, Caller);
    moveBytes(window(To + Done), window(From + Done), Piece);
    if (Key != 0)
      applyKey(window(To + Done), Piece, Key);
  }
}

/// Between locals that are stored under different keys.
extern "C" void __mvx_local_memmove_keyed(u64 To, u64 From, u64 Size, u64 Key) {
  move(To, From, Size, Key, MVX_CALLER);
}

extern "C" u64 __mvx_local_memmove(u64 To, u64 From, u64 Size) {
  move(To, From, Size, 0, MVX_CALLER);
  return To;
}

extern "C" [[gnu::alias("__mvx_local_memmove")]] u64
__mvx_local_memcpy(u64 To, u64 From, u64 Size);

extern "C" u64 __mvx_local_memset(u64 To, i32 Byte, u64 Size) {
  for (u64 Done = 0, Piece = 0; Done < Size; Done += Piece) {
    Piece = upToBoundary(To + Done, Size - Done, PieceSize);
    hold({To + Done, Piece}, Access::Overwrite, MVX_CALLER);
    fillBytes(window(To + Done), Byte, Piece);
  }
  return To;
}

extern "C" i32 __mvx_local_memcmp(u64 Left, u64 Right, u64 Size) {
  for (u64 Done = 0, Piece = 0; Done < Size; Done += Piece) {
    Piece = upToBoundary(Left + Done, Size - Done, LineSize);
    Piece = upToBoundary(Right + Done, Piece, LineSize);
    hold({Left + Done, Piece}, Access::Read, 0);
    hold({Right + Done, Piece}, Access::Read, 0);
    const u8 *A = window(Left + Done);
    const u8 *B = window(Right + Done);
    u64 I = 0;
    while (I + WordSize <= Piece &&
           loadUnaligned<u64>(A + I) == loadUnaligned<u64>(B + I))
      I += WordSize;
    for (; I < Piece; ++I)
      if (A[I] != B[I])
        return A[I] - B[I];
  }
  return 0;
}

extern "C" u64 __mvx_local_memchr(u64 Address, i32 Byte, u64 Size) {
  u64 Offset = findByte(Address, Byte, Size);
  return Offset < Size ? Address + Offset : 0;
}

extern "C" u64 __mvx_local_strnlen(u64 Address, u64 Limit) {
  return findByte(Address, 0, Limit);
}

extern "C" u64 __mvx_local_strlen(u64 Address) {
  return findByte(Address, 0, ~u64{0});
}

extern "C" u64 __mvx_local___errno_location() {
  return control().Thread.ErrnoAddress;
}

extern "C" void __mvx_require_room(u64 Size, u64 Room) {
  if (Size > Room)
    fault(FaultKind::BufferOverflow);
}

} // namespace mvx
