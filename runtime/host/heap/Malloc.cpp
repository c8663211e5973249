// The malloc family, in front of the real allocator. A block keeps the address
// that the allocator gave it; it is only asked for a little more. Tags are set
// after the allocator has given memory, and cleared before it gets it back.

#include "runtime/host/GuardsHeap.h"
#include "runtime/host/heap/Next.h"
#include "runtime/host/heap/Quarantine.h"

#include <cerrno>
#include <cstring>

using namespace mvx;
using namespace mvx::heap;

/// An allocator may build calloc or realloc on its public malloc and free.
/// Those inner calls are passed straight on.
[[gnu::tls_model("local-exec")]] static constinit thread_local bool InAllocator;

template <typename Action> static auto inAllocator(Action Act) {
  struct Scope {
    bool Before = InAllocator;
    ~Scope() { InAllocator = Before; }
  } Restore;
  InAllocator = true;
  return Act();
}

static bool shouldGuard(u64 Size) {
  return isGuarding() && !InAllocator && Size < AddressLimit;
}

static u64 padded(u64 Size) { return alignUp(Size + 1, WordSize); }

/// From its size field to the end of what may be used.
static Range glibcFootprint(u64 Address) {
  constexpr u64 IsMapped = 2;
  u64 Field = *toPointer<u64>(Address - WordSize);
  return {Address - WordSize,
          alignDown(Field, WordSize) - (Field & IsMapped ? WordSize : 0)};
}

[[gnu::noinline]] static Range otherFootprint(void *Block, u64 Size) {
  u64 Usable = KnowsUsableSize
                   ? inAllocator([&] { return Next.malloc_usable_size(Block); })
                   : 0;
  return {toAddress(Block), std::clamp(alignDown(Usable, WordSize),
                                       padded(Size), padded(Size) + PageSize)};
}

[[gnu::always_inline]] static void *guard(void *Block, u64 Size) {
  u64 Address = toAddress(Block);
  if (Address == 0 || Address % WordSize != 0 || Address >= AddressLimit)
    return Block;
  guardHeapBlock({Address, Size}, mode() == Mode::Glibc
                                      ? glibcFootprint(Address)
                                      : otherFootprint(Block, Size));
  return Block;
}

/// \p Allocate takes the number of bytes to ask for.
template <typename Action>
[[gnu::always_inline]] static void *allocate(u64 Size, Action Allocate) {
  if (!shouldGuard(Size))
    return Allocate(Size);
  return guard(inAllocator([&] { return Allocate(padded(Size)); }), Size);
}

[[gnu::always_inline]] static void giveBack(const Object &Block) {
  clearTagsInline(Block.Footprint);
  inAllocator([&] { Next.free(toPointer<void>(Block.Bytes.Begin)); });
}

void mvx::heap::evict(u64 Address) {
  // It has left already if it was freed twice.
  if (std::optional<Object> Block = heapBlockAt(Address); Block && Block->Freed)
    giveBack(*Block);
}

[[gnu::always_inline]] static void retire(const Object &Block) {
  Quarantine *Queue =
      InAllocator || Block.Footprint.Size > Quarantine::LargestBlock
          ? nullptr
          : Quarantine::ofThisThread();
  if (!Queue)
    return giveBack(Block);
  poisonForGood(Block.Bytes);
  Queue->push(Block.Bytes.Begin, Block.Footprint.Size);
  while (Queue->isOverfull())
    evict(Queue->pop());
}

/// The guarded block that the program is giving up. If it has done so before,
/// that release happens now, and the allocator sees the bug as it would have.
[[gnu::always_inline]] static std::optional<Object> liveBlock(void *Pointer) {
  std::optional<Object> Block = heapBlockAt(toAddress(Pointer));
  if (!Block || !Block->Freed) [[likely]]
    return Block;
  evict(toAddress(Pointer));
  return std::nullopt;
}

/// Leaves the old block in quarantine, where a stale pointer to it shows.
static void *moveBlock(const Object &Old, u64 Size) {
  void *New = __mvx_heap_malloc(Size);
  if (New) {
    memcpy(New, toPointer<void>(Old.Bytes.Begin), Old.Bytes.Size);
    retire(Old);
  }
  return New;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

void *__mvx_heap_malloc(size_t Size) noexcept {
  return allocate(Size, [](u64 Bytes) { return next().malloc(Bytes); });
}

void __mvx_heap_free(void *Pointer) noexcept {
  if (!isGuarding())
    return next().free(Pointer);
  if (std::optional<Object> Block = liveBlock(Pointer))
    retire(*Block);
  else
    Next.free(Pointer);
}

void *__mvx_heap_calloc(size_t Count, size_t Each) noexcept {
  u64 Size = 0;
  if (__builtin_mul_overflow(Count, Each, &Size) || !shouldGuard(Size))
    return next().calloc(Count, Each);
  return allocate(Size, [](u64 Bytes) { return Next.calloc(1, Bytes); });
}

void *__mvx_heap_realloc(void *Pointer, size_t Size) noexcept {
  if (!isGuarding())
    return next().realloc(Pointer, Size);
  std::optional<Object> Old = liveBlock(Pointer);
  // A large block is worth growing in place.
  if (Old && mode() == Mode::Glibc && Old->Bytes.Size <= PageSize &&
      Size >= Old->Footprint.end() - Old->Bytes.Begin)
    return moveBlock(*Old, Size);
  if (Old)
    clearTags(Old->Footprint);
  // Whether this frees the block is up to the allocator.
  if (Pointer && Size == 0)
    return inAllocator([&] { return Next.realloc(Pointer, 0); });
  void *New =
      allocate(Size, [&](u64 Bytes) { return Next.realloc(Pointer, Bytes); });
  if (!New && Old)
    guardHeapBlock(Old->Bytes, Old->Footprint);
  return New;
}

void *__mvx_heap_reallocarray(void *Pointer, size_t Count,
                              size_t Each) noexcept {
  u64 Size = 0;
  if (!isGuarding() || InAllocator ||
      __builtin_mul_overflow(Count, Each, &Size))
    return next().reallocarray(Pointer, Count, Each);
  return __mvx_heap_realloc(Pointer, Size);
}

void *__mvx_heap_memalign(size_t Alignment, size_t Size) noexcept {
  return allocate(Size,
                  [&](u64 Bytes) { return next().memalign(Alignment, Bytes); });
}

void *__mvx_heap_aligned_alloc(size_t Alignment, size_t Size) noexcept {
  // Other allocators than glibc's may insist on a multiple of the alignment.
  bool Strict = mode() == Mode::OtherAllocator;
  if (Strict && (!std::has_single_bit(Alignment) || Size % Alignment != 0))
    return inAllocator([&] { return Next.aligned_alloc(Alignment, Size); });
  return allocate(Size, [&](u64 Bytes) {
    return next().aligned_alloc(Alignment,
                                Strict ? alignUp(Bytes, Alignment) : Bytes);
  });
}

int __mvx_heap_posix_memalign(void **Result, size_t Alignment,
                              size_t Size) noexcept {
  int Failure = 0;
  allocate(Size, [&](u64 Bytes) {
    Failure = next().posix_memalign(Result, Alignment, Bytes);
    return Failure ? nullptr : *Result;
  });
  return Failure;
}

void *__mvx_heap_valloc(size_t Size) noexcept {
  return allocate(Size, [](u64 Bytes) { return next().valloc(Bytes); });
}

void *__mvx_heap_pvalloc(size_t Size) noexcept {
  // Not every allocator has it, and the block may then be glibc's.
  if (mode() != Mode::Glibc || Size >= AddressLimit)
    return inAllocator([&] { return next().pvalloc(Size); });
  return __mvx_heap_valloc(alignUp(Size, PageSize));
}

size_t __mvx_heap_malloc_usable_size(void *Pointer) noexcept {
  std::optional<Object> Block;
  if (isGuarding() && !InAllocator)
    Block = heapBlockAt(toAddress(Pointer));
  return Block ? Block->Bytes.Size : next().malloc_usable_size(Pointer);
}

/// A mapping may have held a pool.
int __mvx_heap_munmap(void *Begin, size_t Size) noexcept {
  if (isGuarding() && toAddress(Begin) % PageSize == 0 && Size < AddressLimit)
    forgetGuards({toAddress(Begin), alignUp(Size, PageSize)});
  return next().munmap(Begin, Size);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#define MVX_ALLOCATION(NAME, SIGNATURE) MVX_EXPORT(NAME);
#define MVX_INTERPOSED(NAME)
#include "runtime/protocol/Interposed.def"
MVX_EXPORT(munmap);
