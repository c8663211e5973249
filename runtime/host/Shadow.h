// What the runtime knows about each address, and the memory that is its own.
// Everything here is lock-free and safe in a signal handler.

#ifndef MVX_RUNTIME_HOST_SHADOW_H
#define MVX_RUNTIME_HOST_SHADOW_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// Maps zeroes, in whole aligned chunks, that are never served to a variant.
void *mapOwn(u64 Size);
void unmapOwn(void *Memory, u64 Size);
/// For chunks that were mapped in another way.
void setOwn(u64 Chunk, bool Own);
bool isOwn(u64 Address);

} // namespace mvx

#endif
