// A variant's private address space, which it reaches through GS.
//
// The copy of host address A is at offset A ^ WindowFlip. The flip leaves room
// above every address that a process uses, so that a positive base works for
// fixed-address executables too. The lowest offsets stand for addresses that no
// process uses; they hold the variant's own bookkeeping, and are never served.

#ifndef MVX_RUNTIME_PROTOCOL_SEGMENT_H
#define MVX_RUNTIME_PROTOCOL_SEGMENT_H

#include "runtime/protocol/Frames.h"
#include "runtime/protocol/Records.h"

namespace mvx {

constexpr u64 WindowFlip = u64{1} << 46;
constexpr Range Unservable{WindowFlip, u64{1} << 43};

// Arrays that grow a chunk at a time.
constexpr u64 TouchedOffset = u64{1} << 36;   ///< u64 for each line held
constexpr u64 WrittenOffset = u64{1} << 37;   ///< WrittenLine
constexpr u64 PoisonOffset = u64{1} << 38;    ///< A line's bits; followers only
constexpr u64 OriginalsOffset = u64{1} << 40; ///< What each held; leader only
constexpr u64 StatesOffset = u64{1} << 42; ///< Two u32 for each line there is

/// Compiled code may access Size bytes at P if
///   P - Tags[P / LineSize % TagCount] <= TagReach - Size     (unsigned).
/// The tags only cache what the variant knows, so a check that has passed
/// holds until the lines are dropped, whatever becomes of its tag.
constexpr u64 TagCount = u64{1} << 16;
constexpr u64 TagReach = 2 * LineSize;

/// Where an indirect call to a host address goes: a slot of a hash table with
/// linear probing, in which address 0 is empty.
struct Route {
  static constexpr u32 NoFunction = ~u32{0};
  u64 Address;
  u32 Function; ///< In the image.
  u32 Row;      ///< In the call-out table.
};

constexpr u64 routeHash(u64 Address) {
  return (Address * 0x9e3779b97f4a7c15) >> 40;
}

/// Key 0 is the variant's poison key; the others are for private locals.
constexpr unsigned KeyCount = 240;

/// How many turns of loops pass between two ticks.
constexpr u64 TickPeriod = u64{1} << 16;

/// Followed by the imports (u64, encoded for the variant), then the routes.
struct Tables {
  u32 ImportCount;
  u32 RouteMask;
  u64 Keys[KeyCount]; ///< Each is one byte, repeated. The leader's are 0.
};

struct Control;

/// At offset 0. Tables follow it, within the first chunk.
struct Segment {
  u64 ReadTags[TagCount];
  u64 WriteTags[TagCount];
  u8 MappedChunks[AddressLimit / ChunkSize / 8];

  // Used by compiled code.
  u64 DataStackPointer;
  u64 DataStackLimit;
  u64 StackLimit;
  u64 VariadicList; ///< The caller's va_list, until the callee has read it.
  u64 Exception;    ///< Not 0 from a throw until a landing pad takes it.
  const FrameRecord *Frames; ///< The innermost that has guards.
  u64 Fuel;                  ///< Turns of loops until the next tick.

  Control *Self;
  u64 TouchedCount;
  u64 WrittenCount;
  u64 PoisonedCount;
  u64 ResidentPages;
};

constexpr u64 MaxTablesSize = ChunkSize - sizeof(Segment);

} // namespace mvx

#endif
