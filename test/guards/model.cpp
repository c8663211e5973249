// Seeded random use of the heap and of pools agrees with a list of the blocks.
// RUN: %plaincxx %internals -c %s -o %t.o
// RUN: echo '#include "Inputs/shadow.h"' | %mvxcc -I%S -xc -c - -o %t.gate.o
// RUN: %mvxcxx %t.o %t.gate.o -o %t && %t
// RUN: %mvxcxx %t.o %t.gate.o -Wl,--no-as-needed -ljemalloc -o %t && %t jemalloc

#include "Inputs/shadow.h"
#include "runtime/host/Guards.h"

#include <cstring>
#include <malloc.h>
#include <random>
#include <thread>
#include <vector>

using namespace mvx;

static bool IsGlibc;

static bool isPoisoned(u64 Address) {
  u64 Bits[LineSize / 64];
  bool Found = poisonOfLine(alignDown(Address, LineSize), Bits) &&
               (Bits[Address % LineSize / 64] >> Address % 64 & 1);
  EXPECT(Found == firstPoisoned({Address, 1}).has_value());
  return Found;
}

static void expectLive(Range Bytes, ObjectKind Kind) {
  std::optional<Object> Block = blockAt(Bytes.Begin);
  EXPECT(Block && Block->Kind == Kind && Block->Bytes == Bytes);
  EXPECT(!Block->Freed && isPoisoned(Bytes.end()));
  EXPECT(firstPoisoned({Bytes.Begin, Bytes.Size + 1}) == Bytes.end());
  EXPECT(objectAround(Bytes.end())->Bytes == Bytes);
  if (IsGlibc)
    EXPECT(isPoisoned(Bytes.Begin - 1) &&
           objectAround(Bytes.Begin - 1)->Bytes == Bytes);
}

static void useHeap(unsigned Seed) {
  std::mt19937_64 Random(Seed);
  std::vector<Range> Blocks(300);
  for (unsigned Step = 0; Step < 40000; ++Step) {
    Range &Bytes = Blocks[Random() % Blocks.size()];
    void *Old = toPointer<void>(Bytes.Begin);
    u64 Size = Random() % (u64{2} << Random() % (Step % 64 ? 12 : 25));
    if (Old) {
      expectLive(Bytes, ObjectKind::HeapBlock);
      EXPECT(malloc_usable_size(Old) == Bytes.Size);
      EXPECT(Bytes.Size < 32 || Bytes.Size > PageSize ||
             cannotBeBlock(Bytes.Begin + 16) == IsGlibc);
      Object Block = *blockAt(Bytes.Begin);
      if (Bytes.Size < 1 << 20) {
        setFreed(Block, true);
        EXPECT(blockAt(Bytes.Begin)->Freed && isPoisoned(Bytes.Begin));
        setFreed(Block, false);
        expectLive(Bytes, ObjectKind::HeapBlock);
      }
    }
    void *New = nullptr;
    unsigned Way = Random() % 6;
    if (Way != 0) {
      free(Old);
      EXPECT(!Old || Bytes.Size > PageSize ||
             isPoisoned(Bytes.Begin + Bytes.Size / 2));
    }
    if (Way == 0)
      New = realloc(Old, ++Size);
    else if (Way == 1)
      New = calloc(Size, 1);
    else if (Way == 2)
      EXPECT(posix_memalign(&New, 16 << Random() % 8, Size) == 0);
    else
      New = malloc(Size);
    Bytes = {toAddress(New), Size};
    expectLive(Bytes, ObjectKind::HeapBlock);
  }
  for (Range Each : Blocks)
    free(toPointer<void>(Each.Begin));
}

/// An unaligned pool that starts where its heap block does, and is often reset.
static void usePool() {
  constexpr u64 Room = 1 << 18;
  std::mt19937_64 Random(1);
  const Range Arena{toAddress(malloc(Room)), Room};
  for (unsigned Round = 0; Round < 300; ++Round) {
    std::vector<std::pair<u64, Range>> Blocks;
    for (u64 Raw = Arena.Begin; Raw < Arena.end() - 2 * PageSize;) {
      u64 Size = 1 + Random() % (u64{2} << Random() % 12);
      Blocks.push_back({Raw, {guardPoolBlock(Raw, Size), Size}});
      Raw += Size + PoolPadding + (Round % 2 ? Random() % 8 : 0);
    }
    EXPECT(blockAt(Arena.Begin)->Bytes == Arena);
    for (auto [Raw, Bytes] : Blocks) {
      expectLive(Bytes, ObjectKind::PoolBlock);
      EXPECT(Range(Raw, Bytes.Size + PoolPadding).contains(Bytes));
      EXPECT(guardPoolBlock(Bytes.Begin, Bytes.Size) == Bytes.Begin);
      if (Random() % 4)
        continue;
      EXPECT(releasePoolBlock(Bytes.Begin) == Raw);
      EXPECT(blockAt(Bytes.Begin)->Freed && isPoisoned(Bytes.Begin));
      EXPECT(!firstPoisoned({Raw, GuardSize}));
    }
  }
  // Too large to wait in quarantine.
  free(toPointer<void>(Arena.Begin));
  EXPECT(!firstPoisoned(Arena));
}

int main(int Count, char **) {
  IsGlibc = Count == 1;
  useHeap(1);
  if (IsGlibc)
    usePool();
  std::thread Other(useHeap, 2);
  useHeap(3);
  Other.join();

  void *volatile Block = malloc(5);
  volatile size_t Huge = ~size_t{0};
  EXPECT(!(Block = realloc(Block, 6), realloc(Block, Huge / 4)));
  expectLive({toAddress(Block), 6}, ObjectKind::HeapBlock);
  EXPECT(!(Block = malloc(Huge)) && !(Block = calloc(Huge / 2, 4)));
}
