// Poisoned bytes of host memory: the guards around objects, and freed blocks.
// They differ between variants. Queries are lock-free.

#ifndef MVX_RUNTIME_HOST_GUARDS_H
#define MVX_RUNTIME_HOST_GUARDS_H

#include "runtime/host/Poison.h"
#include "runtime/protocol/Padding.h"

#include <optional>

namespace mvx {

/// Bit N: byte N of the line is poisoned. Returns false if none is, and then
/// \p Bits need not have been set.
inline bool poisonOfLine(u64 Line, u64 (&Bits)[LineSize / 64]) {
  ChunkShadow *Shadow = findShadow(Line);
  u32 Words = Shadow ? taggedWordsOfLine(Shadow->tags(Line)) : 0;
  return Words != 0 && expandPoison(Shadow->tags(Line), Words, Bits);
}

/// The first poisoned byte of \p Bytes, in time that follows their number.
std::optional<u64> firstPoisoned(Range Bytes);

enum class ObjectKind : u8 { HeapBlock, PoolBlock, Local, Global };

struct Object {
  ObjectKind Kind;
  Range Bytes;     ///< As many as were asked for.
  Range Footprint; ///< With its guards.
  bool Freed = false;
  const char *Name = nullptr;
};

/// For a report: the object that the poisoned byte at \p Address belongs to.
std::optional<Object> objectAround(u64 Address);

/// The guarded heap or pool block, live or freed, that starts at \p Address.
std::optional<Object> blockAt(u64 Address);

/// Whether neither malloc nor operator new can have returned \p Address, for
/// which blockAt finds nothing. False where that is not certain. It says
/// nothing about what a declared deallocator may be given.
bool cannotBeBlock(u64 Address);

/// Poisons a block that a gate has released, or takes that back. It changes
/// only the shadow. A heap block must be live again before the real free. The
/// front guard of a freed pool block is open; taking back closes it again.
void setFreed(const Object &Block, bool Freed);

/// Guards what a declared allocator returned when it was asked for PoolPadding
/// more than \p Size bytes, and returns the caller's pointer. That is \p Raw
/// where there can be no guards. It changes only the shadow of those bytes.
u64 guardPoolBlock(u64 Raw, u64 Size);

/// What a declared deallocator is to be given for the caller's \p Address.
/// Opens the block's front guard, where the deallocator may keep its links.
u64 rawPoolPointer(u64 Address);

/// The same for host code, which poisons the block at once: when the
/// deallocator returns, another thread may have it already.
u64 releasePoolBlock(u64 Address);

/// For the padded bytes of a pool block whose allocation was undone.
void forgetPoolBlock(Range Padded);

/// For memory that changes hands.
inline void forgetGuards(Range Bytes) { clearTags(wordsAround(Bytes)); }

/// For when frames of this thread's stack are left without returning.
void forgetStackGuards();

/// A module with gates has been opened. Until then nothing is guarded.
void startGuards();

} // namespace mvx

#endif
