// Zeroes, holds and undoes a gate's blocks.

#include "runtime/host/Blocks.h"
#include "runtime/protocol/CallOuts.h"

#include <cstdlib>

namespace mvx {

// There if the program has C++ in it.
#define MVX_WEAK [[gnu::weak, gnu::visibility("default")]]
MVX_WEAK void deleteOne(void *Block) asm("_ZdlPv");
MVX_WEAK void deleteArray(void *Block) asm("_ZdaPv");

static void zero(Range Bytes) {
  // The kernel does it without touching pages that may never be used.
  constexpr u64 Many = u64{1} << 20;
  u64 First = alignUp(Bytes.Begin, PageSize);
  u64 Last = alignDown(Bytes.end(), PageSize);
  if (Bytes.Size >= Many &&
      systemCall(SYS_madvise, First, Last - First, MADV_DONTNEED) == 0) {
    memset(toPointer<void>(Last), 0, Bytes.end() - Last);
    Bytes.Size = First - Bytes.Begin;
  }
  memset(toPointer<void>(Bytes.Begin), 0, Bytes.Size);
}

void Blocks::allocated(Range Block, u16 Row, bool Undoable) {
  constexpr u64 LargeBlock = 4 * LineSize;
  constexpr u16 Zeroing = rowNamed("calloc");
  BytesSinceCommit += Block.Size;
  if (Undoable)
    Allocations.push({Block.Begin, Row});
  if (Block.Size < LargeBlock)
    return zero(Block);

  u64 First = alignUp(Block.Begin, LineSize);
  u64 Last = alignDown(Block.end(), LineSize);
  zero({Block.Begin, First - Block.Begin});
  zero({Last, Block.end() - Last});
  Large &Entry = Recent[Count % std::size(Recent)];
  // An older block is fetched like any memory.
  if (Count++ >= std::size(Recent) && !Entry.IsZero)
    zero(Entry.Fresh);
  Entry = {Block, {First, Last - First}, Row == Zeroing};
}

Blocks::Large *Blocks::largeAround(Range Bytes) {
  for (Large &Each : std::span(Recent, recent().size()))
    if (Each.Whole.contains(Bytes))
      return &Each;
  return nullptr;
}

void Blocks::filled(Range Room, u64 Size) {
  Large &Block = *largeAround(Room);
  u64 End = Room.Begin + Size;
  u64 Rest = alignUp(End, LineSize);
  if (!Block.IsZero) {
    zero(Block.Fresh.clippedTo({0, Room.Begin}));
    zero(Block.Fresh.clippedTo({End, Rest - End}));
  }
  Block.Fresh = Block.Fresh.clippedTo({Rest, AddressLimit});
}

void Blocks::holdRelease(const Site &Made, u64 Target, const u64 *Words) {
  Release &Kept = *Held.extend(1);
  Kept = {&Made, Target, {}};
  std::copy_n(Words, std::min(Made.Words.ArgumentWords, std::size(Kept.Words)),
              Kept.Words);
  if (Large *Block = largeAround({Words[0], 1}))
    Block->IsZero = true;
}

void Blocks::poison(const Object &Block) {
  setFreed(Block, true);
  Poisoned.push(Block);
}

bool Blocks::holdsTooMuch(bool Undoable) const {
  // A commit would end the chance to undo.
  u64 Factor = Undoable ? 256 : 1;
  return Held.size() >= Factor * 4096 ||
         (Held.size() != 0 && BytesSinceCommit >= Factor << 22);
}

void Blocks::zeroFreshLines() {
  for (const Large &Each : recent())
    if (!Each.IsZero)
      zero(Each.Fresh);
}

void Blocks::forget() {
  Count = BytesSinceCommit = 0;
  Held.clear();
  Poisoned.clear();
  PoolBlocks.clear();
  Allocations.clear();
}

void Blocks::committed() {
  // The allocator takes a live block, and poisons it for its quarantine.
  for (const Object &Each : Poisoned)
    if (Each.Kind == ObjectKind::HeapBlock)
      setFreed(Each, false);
  for (Release &Each : Held)
    Each.Made->Thunk(Each.Target, Each.Words);
  forget();
}

void Blocks::undo() {
  for (const Object &Each : Poisoned)
    setFreed(Each, false);
  // A pool inside a block that stays is back where it was.
  for (Range Each : PoolBlocks)
    forgetPoolBlock(Each);
  for (auto [Address, Row] : Allocations) {
    std::string_view Name = RowNames[Row];
    // The C++ library gives over-aligned blocks back to free.
    bool ByNew = Name.starts_with("_Zn") && Name.find("align") == Name.npos;
    auto *Release = !ByNew                     ? free
                    : Name.starts_with("_Zna") ? deleteArray
                                               : deleteOne;
    (Release ? Release : free)(toPointer<void>(Address));
  }
  forget();
}

} // namespace mvx
