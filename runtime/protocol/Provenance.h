// What compiled host code and the runtime agree on to keep marks.
// docs/code-pointers.md has the rules.

#ifndef MVX_RUNTIME_PROTOCOL_PROVENANCE_H
#define MVX_RUNTIME_PROTOCOL_PROVENANCE_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// A filter has a byte for each value of bits 16 to 31 of a word. In
/// `__mvx_not_code`, 1 says that no such address is code. Zeroes therefore send
/// everything to the runtime, which is right until the module is attached.
constexpr unsigned FilterShift = 16;
constexpr u64 FilterSize = u64{1} << 16;

constexpr u64 filterIndex(u64 Word) {
  return (Word >> FilterShift) % FilterSize;
}

/// Where a word came from: a source, and flags that describe its store.
namespace origin {
constexpr u32 Data = 0;
constexpr u32 Pointer = 1; ///< A code pointer if it points to code.
constexpr u32 Integer = 2; ///< A code pointer if it was exposed.
constexpr u32 Marked = 3;  ///< The bits above the flags hold its mark.
constexpr u32 SourceBits = 3;

constexpr u32 Exposes = 4; ///< A pointer is stored as an integer.
constexpr u32 Atomic = 8;
constexpr u32 MayFail = 16; ///< A compare-and-exchange.

/// A Pointer that the compiler knows to be a function's address.
constexpr u32 Function = Pointer | 32;
} // namespace origin

/// The bits of `__mvx_alerts`: what some mark in the process has been. Until
/// then compiled code skips the checks that look for it.
namespace alert {
constexpr u8 Tainted = 1;
constexpr u8 Secret = 2;   ///< Not to be sent by the host.
constexpr u8 Variadic = 4; ///< Passed among variadic arguments.
constexpr u8 Guards = 8;   ///< Locals are guarded.
} // namespace alert

/// Holds the addresses of functions that initialise integers.
constexpr char ExposedSection[] = "mvx_exposed";

} // namespace mvx

#endif
