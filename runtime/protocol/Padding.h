// The room that compiled code leaves for guards around the host's objects.

#ifndef MVX_RUNTIME_PROTOCOL_PADDING_H
#define MVX_RUNTIME_PROTOCOL_PADDING_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// In front of a pool block, a local or a global.
constexpr u64 GuardSize = 16;

/// What a declared allocator is asked for beyond the caller's size. A multiple
/// of 16, so that a pool which does not align its blocks keeps them aligned.
constexpr u64 PoolPadding = 2 * GuardSize;

/// A local or a global starts at a word, and this is the guard behind it.
constexpr u64 paddingBehind(u64 Size) {
  return alignUp(Size, WordSize) - Size + GuardSize;
}

/// An entry of the section GlobalsSection. It needs no relocation.
struct GuardedGlobal {
  i64 ObjectOffset; ///< From this entry, as is the next.
  i64 NameOffset;
  u64 Size;

  Range bytes() const { return {toAddress(this) + ObjectOffset, Size}; }
  const char *name() const {
    return toPointer<char>(toAddress(this) + NameOffset);
  }
};

constexpr char GlobalsSection[] = "mvx_globals";

} // namespace mvx

#endif
