// Marks say which words of host memory are code pointers. A mark counts only
// while its six bytes hold the value it was made for, so ordinary stores need
// not remove it. Everything here is lock-free and safe in a signal handler.

#ifndef MVX_RUNTIME_HOST_MARKS_H
#define MVX_RUNTIME_HOST_MARKS_H

#include "runtime/host/Shadow.h"

#include <algorithm>
#include <bit>

namespace mvx {

/// An integer of unknown origin is a code pointer only if the program has
/// turned that same pointer into an integer. Tags are ignored.
void expose(u64 Code);
bool isExposed(u64 Word);
void forgetExposed(Range Code);

enum class MarkKind : u8 {
  None,
  Vouched,   ///< By the host.
  Committed, ///< Vouched by a commit.
  Tainted,   ///< Written by the compartment as plain data.
};

struct Mark {
  u64 Address = 0; ///< Need not be aligned.
  u64 Value = 0;   ///< Within CodePointerBits.
  MarkKind Kind = MarkKind::None;
  /// Bit N: the variants differed in byte N, which must not leave the process.
  u8 SecretBytes = 0;
  /// It counts for any exposed value too. A word and its mark cannot change at
  /// once, and a thread that races with an atomic store may see either value.
  bool Atomic = false;

  bool vouched() const {
    return Kind == MarkKind::Vouched || Kind == MarkKind::Committed;
  }
  bool empty() const { return Kind == MarkKind::None && SecretBytes == 0; }
  Range bytes() const { return {Address, CodePointerBytes}; }

  /// The mark as it applies to \p Word; empty if it does not count.
  Mark given(u64 Word) const {
    Word &= CodePointerBits;
    if (Word == Value || (Atomic && isExposed(Word)))
      return {Address, Word, Kind, SecretBytes};
    return {};
  }

  u64 pack() const {
    return (Value & CodePointerBits) | u64{SecretBytes} << 48 |
           Address % WordSize << 56 | static_cast<u64>(Kind) << 59 |
           u64{Atomic} << 61;
  }
  /// \p Within is any address in the aligned word where the mark starts.
  static Mark unpack(u64 Within, u64 Bits) {
    return {alignDown(Within, WordSize) + (Bits >> 56) % WordSize,
            Bits & CodePointerBits, static_cast<MarkKind>(Bits >> 59 & 3),
            static_cast<u8>(Bits >> 48), (Bits >> 61) != 0};
  }
};

/// Replaces any mark that starts in the same aligned word.
void setMark(const Mark &New);

/// The bit that stands for \p Address among the words of its line.
constexpr u32 bitOfWord(u64 Address) {
  return u32{1} << Address % LineSize / WordSize;
}

inline void noteMarked(ChunkShadow &Shadow, u64 Address) {
  if (!Shadow.markedPage(Address).load(std::memory_order_relaxed))
    Shadow.markedPage(Address).store(true, std::memory_order_relaxed);
  *Shadow.markedWords(Address) |= bitOfWord(Address);
}

/// The common case of setMark: \p New is aligned, and needs no alert.
inline void setAlignedMark(ChunkShadow &Shadow, const Mark &New) {
  Shadow.mark(New.Address).store(New.pack(), std::memory_order_relaxed);
  if (!(Shadow.markedWords(New.Address)->load(std::memory_order_relaxed) &
        bitOfWord(New.Address)))
    noteMarked(Shadow, New.Address);
}

/// The mark that starts in the same aligned word, whether or not it counts.
inline Mark markNear(u64 Address) {
  ChunkShadow *Shadow = findShadow(Address);
  return Mark::unpack(
      Address,
      Shadow ? Shadow->mark(Address).load(std::memory_order_relaxed) : 0);
}

/// The mark at exactly \p Address, if it was made for the low bytes of \p Word.
inline Mark markOf(u64 Address, u64 Word) {
  Mark Found = markNear(Address);
  return Found.Address == Address && !Found.empty() ? Found.given(Word)
                                                    : Mark{};
}

/// The bytes that a mark at \p Address is about. They must be readable.
inline u64 markedValue(u64 Address) {
  u64 Value = 0;
  __builtin_memcpy(&Value, toPointer<void>(Address), CodePointerBytes);
  return Value;
}

/// False only if no mark overlaps \p Bytes. Sharp for up to a line's worth.
[[gnu::always_inline]] inline bool mayHaveMarks(Range Bytes) {
  if (!Shadows.covers(Bytes.Begin)) [[unlikely]]
    return true;
  ChunkShadow *Shadow = Shadows.shadowAt(Bytes.Begin);
  if (!Shadow)
    return Bytes.Size > ChunkSize - Bytes.Begin % ChunkSize;
  if (Bytes.Size > LineSize)
    return true;
  u64 Words = Shadow->markedWordsOfTwoLines(Bytes.Begin);
  if (Words == 0 || Bytes.Size == 0) [[likely]]
    return false;
  u64 Last = Bytes.Size - 1;
  Words >>= Bytes.Begin % LineSize / WordSize;
  return Words << (63 - (Bytes.Begin % WordSize + Last) / WordSize) != 0;
}

enum class Direction : u8 { Up, Down };

/// Calls \p Visit(address of a line, bits of its words within \p Bytes that
/// marks may overlap).
template <Direction Way = Direction::Up, typename Visitor>
void eachMarkedLine(Range Bytes, Visitor Visit) {
  if (Bytes.Begin >= AddressLimit)
    return;
  Bytes.Size = std::min(Bytes.Size, AddressLimit - Bytes.Begin);
  while (Bytes.Size != 0) {
    u64 At = Way == Direction::Up ? Bytes.Begin : Bytes.end() - 1;
    ChunkShadow *Shadow = findShadow(At);
    u64 Step = Shadow ? PageSize : ChunkSize;
    Range Piece = Bytes.clippedTo({alignDown(At, Step), Step});
    if (Shadow && Shadow->markedPage(At).load(std::memory_order_relaxed)) {
      u64 First = alignDown(Piece.Begin, LineSize);
      u64 Last = (Piece.end() - 1 - First) / LineSize;
      std::atomic<u32> *Lines = Shadow->markedWords(First);
      for (u64 Done = 0; Done <= Last; ++Done) {
        u64 Index = Way == Direction::Up ? Done : Last - Done;
        u32 Words = Lines[Index].load(std::memory_order_acquire);
        if (Words == 0) [[likely]]
          continue;
        if (Index == 0)
          Words &= ~(bitOfWord(Piece.Begin) - 1);
        if (Index == Last)
          Words &= 2 * bitOfWord(Piece.end() - 1) - 1;
        if (Words != 0)
          Visit(First + Index * LineSize, Words);
      }
    }
    Bytes = {Way == Direction::Up ? Piece.end() : Bytes.Begin,
             Bytes.Size - Piece.Size};
  }
}

/// Calls \p Visit for each mark that overlaps \p Bytes, whether or not it
/// counts. Does not read the bytes.
template <Direction Way = Direction::Up, typename Visitor>
void eachMark(Range Bytes, Visitor Visit) {
  u64 Reach = std::min<u64>(Bytes.Begin, CodePointerBytes - 1);
  Range Starts{Bytes.Begin - Reach, std::min(Bytes.Size, AddressLimit) + Reach};
  eachMarkedLine<Way>(Starts, [&](u64 Line, u32 Words) {
    while (Words != 0) {
      unsigned Index = Way == Direction::Up ? std::countr_zero(Words)
                                            : std::bit_width(Words) - 1;
      Words ^= u32{1} << Index;
      Mark Found = markNear(Line + Index * WordSize);
      if (!Found.empty() && Found.bytes().overlaps(Bytes))
        Visit(Found);
    }
  });
}

constexpr unsigned MaxLineMarks = LineSize / WordSize + 1;

unsigned collectLineMarks(u64 Line, const u8 *Bytes,
                          Mark (&Found)[MaxLineMarks]);

/// Collects the marks that overlap the line at \p Line and that still count,
/// given that it holds \p Bytes. Returns their number.
inline unsigned marksOfLine(u64 Line, const u8 *Bytes,
                            Mark (&Found)[MaxLineMarks]) {
  ChunkShadow *Shadow = findShadow(Line);
  if (!Shadow || !Shadow->markedWords(Line)->load(std::memory_order_relaxed))
    return 0;
  return collectLineMarks(Line, Bytes, Found);
}

void removeMarks(Range Bytes);

/// Removes the marks that overlap \p Bytes.
inline void clearMarks(Range Bytes) {
  if (mayHaveMarks(Bytes))
    removeMarks(Bytes);
}

/// Call before \p From is moved to \p To, as by memmove. Carries the marks that
/// count and lie wholly inside it.
void copyMarks(u64 To, Range From);

} // namespace mvx

#endif
