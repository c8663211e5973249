// Keeps marks in the shadow. A mark is one atomic word. The bitmap over them
// has a bit for every word that a mark overlaps, and perhaps for others.

#include "runtime/host/Marks.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Modules.h"

namespace mvx {

static void removeMarkNear(u64 Address) {
  if (!markNear(Address).empty())
    shadowOf(Address).mark(Address).store(0, std::memory_order_relaxed);
}

void setMark(const Mark &New) {
  u64 At = New.Address;
  if (At > AddressLimit - WordSize) [[unlikely]]
    return;
  if (New.empty())
    return removeMarkNear(At);
  if (New.Kind == MarkKind::Tainted)
    raiseAlert(alert::Tainted);
  if (New.Kind == MarkKind::Committed || New.SecretBytes != 0)
    raiseAlert(alert::Secret);

  ChunkShadow &Shadow = shadowOf(At);
  if (At % WordSize == 0) [[likely]]
    return setAlignedMark(Shadow, New);
  Shadow.mark(At).store(New.pack(), std::memory_order_relaxed);
  // These words are shared with other objects, which other threads may be
  // clearing. The locked update orders the mark before their second look.
  u64 Last = New.bytes().end() - 1;
  noteMarked(Shadow, At);
  noteMarked(shadowOf(Last), Last);
}

static bool isOverlapped(u64 Word) {
  Mark Before = markNear(Word - WordSize);
  return !markNear(Word).empty() ||
         (!Before.empty() && Before.bytes().contains(Word));
}

/// For a word at either end of \p Bytes, which may have a neighbour's mark in
/// it.
[[gnu::noinline]] static void removeAtEdge(u64 Word, Range Bytes) {
  for (u64 Start : {Word - WordSize, Word})
    if (markNear(Start).bytes().overlaps(Bytes))
      removeMarkNear(Start);
  if (isOverlapped(Word))
    noteMarked(shadowOf(Word), Word);
}

void removeMarks(Range Bytes) {
  eachMarkedLine(Bytes, [&](u64 Line, u32 Words) {
    ChunkShadow &Shadow = *Shadows.shadowAt(Line);
    *Shadow.markedWords(Line) &= ~Words;
    for (; Words != 0; Words &= Words - 1) {
      u64 Word = Line + std::countr_zero(Words) * WordSize;
      if (Word > Bytes.Begin && Word + WordSize - Bytes.Begin <= Bytes.Size) {
        // A mark that reaches in from the word before goes with that word.
        Shadow.mark(Word).store(0, std::memory_order_relaxed);
      } else {
        removeAtEdge(Word, Bytes);
      }
    }
  });
}

unsigned collectLineMarks(u64 Line, const u8 *Bytes,
                          Mark (&Found)[MaxLineMarks]) {
  const Range Whole{Line, LineSize};
  unsigned Count = 0;
  eachMark(Whole, [&](const Mark &Candidate) {
    u64 Value = 0;
    if (Whole.contains(Candidate.bytes())) [[likely]] {
      Value = markedValue(toAddress(Bytes) + (Candidate.Address - Line));
    } else {
      // The rest of it is in the line before or after.
      u64 First = alignDown(Candidate.Address, WordSize);
      u64 Pair[2];
      for (unsigned I = 0; I < 2; ++I) {
        u64 Word = First + I * WordSize;
        if (Whole.contains(Word))
          __builtin_memcpy(&Pair[I], Bytes + (Word - Line), WordSize);
        else if (!tryLoad(Word, Pair[I]))
          return;
      }
      Value = markedValue(toAddress(Pair) + (Candidate.Address - First));
    }
    if (Mark Counting = Candidate.given(Value); !Counting.empty())
      Found[Count++] = Counting;
  });
  return Count;
}

void copyMarks(u64 To, Range From) {
  auto Copy = [&](const Mark &Source) {
    if (!From.contains(Source.bytes()))
      return;
    Mark Moved = Source.given(markedValue(Source.Address));
    if (Moved.empty())
      return;
    Moved.Address += To - From.Begin;
    setMark(Moved);
  };
  // As for the bytes, no mark may be replaced before it has been read.
  if (From.contains(To))
    eachMark<Direction::Down>(From, Copy);
  else
    eachMark<Direction::Up>(From, Copy);
}

void expose(u64 Code) {
  Code &= CodePointerBits;
  if (!isExposed(Code) && isCode(Code))
    shadowOf(Code).exposedWords(Code) |= bitOfWord(Code);
}

bool isExposed(u64 Word) {
  Word &= CodePointerBits;
  ChunkShadow *Shadow = findShadow(Word);
  return Shadow && (Shadow->exposedWords(Word).load(std::memory_order_relaxed) &
                    bitOfWord(Word));
}

void forgetExposed(Range Code) {
  for (u64 Line = alignDown(Code.Begin, LineSize); Line < Code.end();
       Line += LineSize)
    if (std::atomic<u32> &Words = shadowOf(Line).exposedWords(Line); Words != 0)
      Words = 0;
}

} // namespace mvx
