// Seeded random operations on marks agree with a plain map of them, in an arena
// that straddles two chunks.
// RUN: %plaincxx %internals %s %runtime -o %t && %t

#include "Inputs/probe.h"
#include "runtime/host/Marks.h"
#include "runtime/protocol/Syscall.h"

#include <cstring>
#include <map>
#include <random>
#include <vector>

using namespace mvx;

static std::mt19937_64 Random(1);
static std::map<u64, Mark> Model; // By aligned word.
static Range Arena;

static Range randomRange() {
  u64 Size = Random() % (Random() % 8 ? 40 : 3 * LineSize);
  return {Arena.Begin + Random() % (Arena.Size - Size), Size};
}

static void remember(const Mark &New) {
  Model[alignDown(New.Address, WordSize)] = New;
}

static std::vector<Mark> countingMarks(Range Bytes) {
  std::vector<Mark> Found;
  for (const auto &[Word, Each] : Model)
    if (Each.bytes().overlaps(Bytes) && markedValue(Each.Address) == Each.Value)
      Found.push_back(Each);
  return Found;
}

static void store() {
  u64 At = Arena.Begin + Random() % (Arena.Size - WordSize);
  if (Random() % 2)
    At = alignDown(At, WordSize);
  u64 Word = Random();
  Mark New{At, Word & CodePointerBits, static_cast<MarkKind>(Random() % 4),
           static_cast<u8>(1 + Random() % 63)};
  setMark(New);
  remember(New);
  memcpy(toPointer<void>(At), &Word, WordSize);
}

static void clear() {
  Range Bytes = randomRange();
  clearMarks(Bytes);
  std::erase_if(
      Model, [&](auto &Each) { return Each.second.bytes().overlaps(Bytes); });
}

static void move() {
  Range From = randomRange();
  u64 To = From.Begin + Random() % 128 - 64;
  if (!Arena.contains({To, From.Size}))
    return;
  std::vector<Mark> Moved = countingMarks(From);
  // Of two marks that land in one word, the one that is moved later stays.
  if (From.contains(To))
    std::ranges::reverse(Moved);
  for (Mark Each : Moved) {
    if (!From.contains(Each.bytes()))
      continue;
    Each.Address += To - From.Begin;
    remember(Each);
  }
  copyMarks(To, From);
  memmove(toPointer<void>(To), toPointer<void>(From.Begin), From.Size);
}

static void compare() {
  for (u64 Line = Arena.Begin; Line < Arena.end(); Line += LineSize) {
    std::vector<Mark> Expected = countingMarks({Line, LineSize});
    Mark Found[MaxLineMarks];
    EXPECT(marksOfLine(Line, toPointer<u8>(Line), Found) == Expected.size());
    for (unsigned I = 0; const Mark &Each : Expected) {
      EXPECT(Found[I].Address == Each.Address);
      EXPECT(Found[I++].pack() == Each.pack());
      EXPECT(markOf(Each.Address, Each.Value).pack() == Each.pack());
      EXPECT(markOf(Each.Address, Each.Value ^ 1).empty());
    }
  }
  Range Bytes = randomRange();
  EXPECT(mayHaveMarks(Bytes) || countingMarks(Bytes).empty());
}

int main() {
  u64 Border = alignUp(mapZeroes(0, 2 * ChunkSize) + PageSize, ChunkSize);
  Arena = {Border - 3 * LineSize, 6 * LineSize};
  for (unsigned Step = 0; Step < 50000; ++Step) {
    void (*Operations[])() = {store, store, store, clear, move};
    Operations[Random() % std::size(Operations)]();
    *toPointer<u8>(randomRange().Begin) = Random();
    compare();
  }
  clearMarks(Arena);
  for (u64 Line = Arena.Begin; Line < Arena.end(); Line += LineSize)
    EXPECT(!mayHaveMarks({Line, LineSize}));
  EXPECT(isOwn(toAddress(findShadow(Border))) && !isOwn(Border));
}
