// Poisoned bytes of host memory: the guards around objects, and freed blocks.
// They differ between variants. Queries are lock-free.

#ifndef MVX_RUNTIME_HOST_GUARDS_H
#define MVX_RUNTIME_HOST_GUARDS_H

#include "runtime/host/Shadow.h"

#include <optional>

namespace mvx {

/// Bit N: byte N of the line is poisoned. Returns false if none is.
bool poisonOfLine(u64 Line, u64 (&Bits)[LineSize / 64]);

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

/// Whether no allocator can have returned \p Address, for which blockAt finds
/// nothing. False where that is not certain.
bool cannotBeBlock(u64 Address);

/// Poisons a block that a gate has released, or takes that back. It changes
/// only the shadow. A heap block must be live again before the real free.
void setFreed(const Object &Block, bool Freed);

/// Guards what a declared allocator returned when it was asked for
/// poolRequest(Size) bytes, and returns the caller's pointer. It changes only
/// the shadow.
u64 guardPoolBlock(u64 Raw, u64 Size);

/// What a declared deallocator is to be given for the caller's \p Address.
u64 rawPoolPointer(u64 Address);

} // namespace mvx

#endif
