// Saved marks wait in the runtime's own memory: the program's allocator may be
// the very function that is being called.

#include "runtime/host/MovedMarks.h"
#include "runtime/host/Marks.h"

#include <span>
#include <tuple>

namespace mvx {
namespace {

struct SavedMark {
  u64 Element; ///< A digest of the element that holds it, if it is sorted.
  Mark Relative;
};

/// Followed by its marks.
struct SavedMarks {
  u64 MappedSize;
  u64 Count;

  std::span<SavedMark> marks() {
    return {reinterpret_cast<SavedMark *>(this + 1), Count};
  }
  /// Marks that another thread added since they were counted are not ours.
  void add(const SavedMark &New) {
    if (sizeof(*this) + (Count + 1) * sizeof(SavedMark) > MappedSize)
      return;
    ++Count;
    marks().back() = New;
  }
};

} // namespace

MVX_STATE static std::atomic<SavedMarks *> Spares[8];

/// Returns null if \p Bytes have no marks.
static SavedMarks *takeRoomFor(Range Bytes) {
  u64 Count = 0;
  if (mayHaveMarks(Bytes))
    eachMark(Bytes, [&](const Mark &) { ++Count; });
  if (Count == 0)
    return nullptr;
  u64 Size = alignUp(sizeof(SavedMarks) + Count * sizeof(SavedMark), ChunkSize);
  SavedMarks *Room = nullptr;
  if (Size == ChunkSize)
    for (std::atomic<SavedMarks *> &Spare : Spares)
      if (!Room && Spare)
        Room = Spare.exchange(nullptr);
  if (!Room)
    Room = static_cast<SavedMarks *>(mapOwn(Size));
  *Room = {Size, 0};
  return Room;
}

static void giveBack(SavedMarks *Room) {
  constexpr u64 MaxKeptBytes = 64 * PageSize;
  if (Room->marks().size_bytes() <= MaxKeptBytes &&
      Room->MappedSize == ChunkSize)
    for (std::atomic<SavedMarks *> &Spare : Spares)
      if (SavedMarks *None = nullptr; Spare.compare_exchange_strong(None, Room))
        return;
  unmapOwn(Room, Room->MappedSize);
}

static void restore(Mark Saved, u64 Begin) {
  Saved.Address += Begin;
  if (Mark New = Saved.given(markedValue(Saved.Address)); !New.empty())
    setMark(New);
}

u64 saveMarksOfBlock(Range Block) {
  // The old size is not known, so this may take in marks beyond the block, and
  // must not read memory. They will not match what the new block holds.
  SavedMarks *Saved = takeRoomFor(Block);
  if (!Saved)
    return 0;
  eachMark(Block, [&](Mark Found) {
    if (!Block.contains(Found.bytes()))
      return;
    Found.Address -= Block.Begin;
    Saved->add({0, Found});
  });
  return toAddress(Saved);
}

void restoreMarksOfBlock(u64 Token, Range Moved) {
  clearMarks(Moved);
  auto *Saved = toPointer<SavedMarks>(Token);
  if (!Saved)
    return;
  if (Moved.Size != 0)
    for (const SavedMark &Each : Saved->marks())
      restore(Each.Relative, Moved.Begin);
  giveBack(Saved);
}

static u64 digestOf(u64 Element, u64 Size) {
  u64 Digest = 0;
  for (u64 Offset = 0; Offset < Size; Offset += WordSize) {
    u64 Word = 0;
    __builtin_memcpy(&Word, toPointer<void>(Element + Offset),
                     std::min(WordSize, Size - Offset));
    Digest = std::rotl((Digest ^ Word) * 0x9e3779b97f4a7c15, 29);
  }
  return Digest;
}

u64 saveMarksOfElements(Range Array, u64 ElementSize) {
  SavedMarks *Saved = takeRoomFor(Array);
  if (!Saved)
    return 0;
  for (u64 At = Array.Begin; At < Array.end(); At += ElementSize) {
    const Range Element{At, ElementSize};
    u64 Digest = 0;
    eachMark(Element, [&](const Mark &Found) {
      if (!Element.contains(Found.bytes()))
        return;
      Mark Counting = Found.given(markedValue(Found.Address));
      if (Counting.empty())
        return;
      Digest = Digest ? Digest : digestOf(At, ElementSize);
      Counting.Address -= At;
      Saved->add({Digest, Counting});
    });
  }
  return toAddress(Saved);
}

void restoreMarksOfElements(u64 Token, Range Array, u64 ElementSize) {
  auto *Saved = toPointer<SavedMarks>(Token);
  if (!Saved)
    return;
  // Equal elements cannot be told apart. They all get the marks of each, and a
  // taint, which sorts last, wins.
  auto Key = [](const SavedMark &Each) {
    return std::tuple(Each.Element, Each.Relative.Address, Each.Relative.Kind,
                      Each.Relative.SecretBytes, Each.Relative.Value);
  };
  std::span<SavedMark> Marks = Saved->marks();
  std::ranges::sort(Marks, {}, Key);
  Marks = {Marks.begin(), std::ranges::unique(Marks, {}, Key).begin()};

  clearMarks(Array);
  for (u64 At = Array.Begin; At < Array.end(); At += ElementSize)
    for (const SavedMark &Each : std::ranges::equal_range(
             Marks, digestOf(At, ElementSize), {}, &SavedMark::Element))
      restore(Each.Relative, At);
  giveBack(Saved);
}

} // namespace mvx
