// The conversation between the host and a variant. A variant is a pure
// function of the records; requests go the other way. Only the leader's
// requests produce records. A follower finds the answer already in the stream,
// and speaks only at a meeting or when it cannot go on.

#ifndef MVX_RUNTIME_PROTOCOL_RECORDS_H
#define MVX_RUNTIME_PROTOCOL_RECORDS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

enum class RecordKind : u32 {
  Enter,  ///< EnterRecord: forget everything and run a gate.
  Line,   ///< LineRecord.
  Zero,   ///< AddressRecord: a line that was allocated since the last commit.
  Absent, ///< AddressRecord: a line that cannot be read.
  Poison, ///< PoisonRecord.
  Tick,   ///< Record: the gate may go on.
  Echo,   ///< EchoRecord: the forwarded call that the leader asked for.
  Meet,   ///< Record: the leader waits for the followers here.
  Result, ///< ResultRecord: how a call-out ended.
};

struct Record {
  RecordKind Kind;
  u32 Size; ///< Of the whole record; a multiple of 8.
};

/// No record is larger.
constexpr u64 MaxRecordSize = PageSize;

/// Rounding and the like, without the flags that operations have raised.
struct FloatingPointState {
  u32 Sse = 0;
  u16 X87 = 0;
  bool Given = false; ///< Variants on the host's thread need none.

  static FloatingPointState current() {
    constexpr u32 SseFlags = 0x3f;
    FloatingPointState Own{0, 0, true};
    asm volatile("stmxcsr %0\n fnstcw %1" : "=m"(Own.Sse), "=m"(Own.X87));
    Own.Sse &= ~SseFlags;
    return Own;
  }
};

/// What a variant must know of the host thread, which can change whenever the
/// host has run.
struct ThreadState {
  u64 ErrnoAddress;
  FloatingPointState Arithmetic;
  /// Another thread or process can see the host's memory.
  bool SharesMemory;
  bool MapsFiles; ///< And so can those who read or write a file.
};

/// Followed by the argument words.
struct EnterRecord : Record {
  ThreadState Thread;
  Range DataStack;
  u64 CodeWords; ///< Bit N: word N is a code pointer.
  u32 Function;
  bool Undoable;
  u16 WordCount;
  u16 ResultCount;
};

struct AddressRecord : Record {
  u64 Address;
  bool Poisoned; ///< A PoisonRecord for the line comes next.
};

/// Bit N: byte N of the line is a guard or is freed.
struct PoisonRecord : AddressRecord {
  u64 Bits[LineSize / 64];
};

/// Followed by the offset (i16) of each code pointer that overlaps the line.
struct LineRecord : AddressRecord {
  u32 CodeCount;
  alignas(WordSize) u8 Bytes[LineSize];
};

/// Followed by the argument words.
struct EchoRecord : Record {
  u64 Target;
  u64 Site;
};

enum class Outcome : u8 {
  Returned,
  Thrown, ///< Word 0 is the exception.
  Jumped, ///< Word 0 is what setjmp returns, word 1 says which setjmp.
};

/// What became of the bytes that a call-out changed.
enum class Change : u8 {
  Written, ///< Lines in the window need them again.
  Zeroed,  ///< They were allocated.
  Reused,  ///< A pool gave them out, and the variant is to zero them.
};

constexpr unsigned MaxOutputs = 2;

/// Followed by the result words.
struct ResultRecord : Record {
  ThreadState Thread;
  u64 CodeWords;
  /// Which of these bytes are poisoned may have changed.
  Range Rekeyed;
  Range Changed;
  /// The call's output, which the variant pulls and writes as its own.
  Range Outputs[MaxOutputs];
  i32 Errno; ///< 0 if the call left it alone.
  u8 WordCount;
  Outcome How;
  Change ChangedHow;
  bool CommitNext;
};

template <typename T, typename R> const T *payloadOf(const R &Head) {
  return reinterpret_cast<const T *>(&Head + 1);
}
template <typename T, typename R> T *payloadOf(R &Head) {
  return reinterpret_cast<T *>(&Head + 1);
}

enum class RequestKind : u32 {
  // Answered at once.
  Fetch,   ///< Count lines from Address.
  Blank,   ///< Likewise, but their contents are not needed.
  Try,     ///< The line at Address, which a correct program may not have.
  Rekey,   ///< The poison of the line at Address.
  Tick,    ///< Loops have run for a while.
  Pull,    ///< The line at Address, as output number Count fills it.
  Forward, ///< A forwarded call-out.
  // Meetings.
  Check,  ///< A checked call-out: shows Inputs.
  Call,   ///< An opaque call-out: commits.
  Commit, ///< Nothing but a commit.
  Return, ///< The gate's result: commits.
  // The end.
  Fault, ///< Count is a FaultKind.
};

constexpr bool commits(RequestKind Kind) {
  return Kind == RequestKind::Call || Kind == RequestKind::Commit ||
         Kind == RequestKind::Return;
}

enum class FaultKind : u32 {
  Absent,
  Trap,
  Division,
  StackOverflow,
  BufferOverflow, ///< A fortified function was given too little room.
  /// A local's guard was written. Site is its FrameObject's place in the image,
  /// and Address the byte's offset from its start.
  Guard,
  Signal, ///< From the hardware.
  SystemCall,
};

/// The most lines that one request fetches.
constexpr u32 MaxFetchLines = 32;
constexpr unsigned MaxInputs = 8;

struct Input {
  Range Bytes;
  u64 Word; ///< The argument that points to them.

  bool operator==(const Input &) const = default;
};

struct Request {
  RequestKind Kind;
  /// The stream did not hold the answer to this: the variant has stopped.
  bool Diverged;
  u8 InputCount;
  u16 Row; ///< In the call-out table.
  u32 Site;
  u32 Count;   ///< For calls and Return: of Words.
  u64 Address; ///< A call's target, decoded; what a Return throws.
  u64 DataStackPointer;
  u64 WrittenCount;
  u64 JumpToken;
  Input Inputs[MaxInputs];
  u64 Words[MaxWords];
};

/// An entry of the list that a commit shows, in the order of first writes.
struct WrittenLine {
  u64 Address; ///< 0 for a line of the data stack that is dead.
  u32 Place;   ///< Of the first write, as an offset in the image.
  bool Fresh;  ///< It had no earlier contents.
};

/// Offsets in the image, innermost first.
struct Backtrace {
  static constexpr unsigned Capacity = 31;
  u32 Depth;
  u32 Places[Capacity];
};

} // namespace mvx

#endif
