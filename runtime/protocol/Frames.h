// What a member's frame on the data stack holds that differs between variants:
// a guard on each side of each local, and private locals under their keys.

#ifndef MVX_RUNTIME_PROTOCOL_FRAMES_H
#define MVX_RUNTIME_PROTOCOL_FRAMES_H

#include "runtime/protocol/Basics.h"

namespace mvx {

constexpr u64 LocalGuardSize = WordSize;

/// An image has an array of these for each frame. Size 0 ends it.
struct FrameObject {
  u32 Offset;
  u32 Size;
  u32 Key; ///< Index in Tables::Keys if it is private, or else 0.
  char Name[36];
};

/// On the machine stack, where the compartment's pointers cannot reach it.
struct FrameRecord {
  const FrameRecord *Caller;
  u64 Bottom;
  const FrameObject *Objects;
};

} // namespace mvx

#endif
