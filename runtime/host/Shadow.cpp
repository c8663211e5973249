// Maps the shadow and the runtime's own memory. Never calls libc.

#include "runtime/host/Shadow.h"
#include "runtime/host/Fatal.h"
#include "runtime/protocol/Syscall.h"

namespace mvx {

MVX_STATE ShadowTable Shadows;

constexpr u64 ChunkCount = AddressLimit / ChunkSize;
constexpr u64 TableSize = ChunkCount * sizeof(ShadowTable::Entry);

static Range mapChunks(u64 Size) {
  Size = alignUp(Size, ChunkSize);
  i64 Mapped = mapZeroes(0, Size + ChunkSize);
  if (Mapped < 0)
    fatalOutOfMemory();
  u64 Begin = alignDown(Mapped + ChunkSize, ChunkSize);
  u64 Before = Begin - Mapped;
  systemCall(SYS_munmap, Mapped, Before);
  if (Before != ChunkSize)
    systemCall(SYS_munmap, Begin + Size, ChunkSize - Before);
  // This memory is sparse: a huge page would turn each touch into 2 MiB.
  systemCall(SYS_madvise, Begin, Size, MADV_NOHUGEPAGE);
  return {Begin, Size};
}

static void setOwn(ShadowTable::Entry *Entries, Range Chunks, bool Own) {
  for (u64 At = Chunks.Begin; At < Chunks.end(); At += ChunkSize) {
    if (Own)
      Entries[At / ChunkSize] |= ShadowTable::OwnBit;
    else
      Entries[At / ChunkSize] &= ~ShadowTable::OwnBit;
  }
}

void shareShadowEntries(ShadowTable::Entry *Entries) {
  Shadows.Entries = Entries;
  Shadows.Count = ChunkCount;
}

ShadowTable::Entry *shadowEntries() {
  if (Shadows.Count != 0)
    return Shadows.Entries;
  Range Table = mapChunks(TableSize);
  systemCall(SYS_madvise, Table.Begin, Table.Size, MADV_DONTDUMP);
  auto *Fresh = toPointer<ShadowTable::Entry>(Table.Begin);
  setOwn(Fresh, Table, true);
  ShadowTable::Entry *None = nullptr;
  if (!Shadows.Entries.compare_exchange_strong(None, Fresh))
    systemCall(SYS_munmap, Table.Begin, Table.Size);
  Shadows.Count = ChunkCount;
  return Shadows.Entries;
}

void setOwn(u64 Chunk, bool Own) { setOwn(shadowEntries(), {Chunk, 1}, Own); }

void *mapOwn(u64 Size) {
  ShadowTable::Entry *Entries = shadowEntries();
  Range Chunks = mapChunks(Size);
  setOwn(Entries, Chunks, true);
  return toPointer<void>(Chunks.Begin);
}

void unmapOwn(void *Memory, u64 Size) {
  Range Chunks{toAddress(Memory), alignUp(Size, ChunkSize)};
  // In this order, because another thread may be given the same addresses.
  setOwn(shadowEntries(), Chunks, false);
  systemCall(SYS_munmap, Chunks.Begin, Chunks.Size);
}

ChunkShadow &makeShadow(u64 Address) {
  auto *Fresh = static_cast<ChunkShadow *>(mapOwn(sizeof(ChunkShadow)));
  Fresh->prepare();
  systemCall(SYS_madvise, Fresh, alignUp(sizeof(ChunkShadow), ChunkSize),
             MADV_DONTDUMP);
  ShadowTable::Entry &Entry = Shadows.at(Address);
  u64 Seen = Entry;
  while ((Seen & ~ShadowTable::OwnBit) == 0)
    if (Entry.compare_exchange_weak(Seen, Seen | toAddress(Fresh)))
      return *Fresh;
  unmapOwn(Fresh, sizeof(ChunkShadow));
  return *Shadows.shadowAt(Address);
}

} // namespace mvx
