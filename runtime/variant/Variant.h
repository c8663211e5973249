// What the parts of a variant's runtime share. This code is linked into every
// image: it has no C library and no variables outside its segment.

#ifndef MVX_RUNTIME_VARIANT_VARIANT_H
#define MVX_RUNTIME_VARIANT_VARIANT_H

#include "runtime/protocol/Control.h"
#include "runtime/protocol/Segment.h"

// Defined by the link step, for each image.
extern "C" {
[[gnu::visibility("hidden")]] extern const mvx::u64 __mvx_mask;
[[gnu::visibility("hidden")]] extern const bool __mvx_has_landing_pads;
/// Each is relative to the start of this array.
[[gnu::visibility("hidden")]] extern const mvx::i32 __mvx_functions[];
}

namespace mvx {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define MVX_IN_SEGMENT(TYPE) TYPE __attribute__((address_space(256)))

/// The object at \p Offset in the segment. The reference survives a move.
template <typename T> MVX_IN_SEGMENT(T) & inSegment(u64 Offset) {
  return *toPointer<MVX_IN_SEGMENT(T)>(Offset);
}
inline MVX_IN_SEGMENT(Segment) & segment() { return inSegment<Segment>(0); }
inline Control &control() { return *segment().Self; }

/// An ordinary pointer into the segment. Fetching a line invalidates it.
template <typename T> T *flat(u64 Offset) {
  return toPointer<T>(control().Base + Offset);
}
inline u8 *window(u64 Address) { return flat<u8>(Address ^ WindowFlip); }

inline bool isLeader() { return __mvx_mask == 0; }

inline u64 keyWord(u32 Index) {
  return inSegment<Tables>(sizeof(Segment)).Keys[Index];
}

inline u64 functionAddress(u32 Index) {
  return toAddress(__mvx_functions) + __mvx_functions[Index];
}

// Bytes.cpp: on ordinary pointers, with no checks.

void moveBytes(void *To, const void *From, u64 Size);
void fillBytes(void *To, u8 Byte, u64 Size);

// Lines.cpp

enum class Access : u8 {
  Read,
  Write,
  Overwrite, ///< Every byte is about to be written, and none read.
};

/// Makes sure that the window holds \p Bytes. \p Caller is the code to name if
/// a written line turns out to differ.
void holdLines(Range Bytes, Access How, u64 Caller);

[[gnu::always_inline]] inline void hold(Range Bytes, Access How, u64 Caller) {
  u64 Index = Bytes.Begin / LineSize % TagCount;
  u64 Tag = How == Access::Read ? segment().ReadTags[Index]
                                : segment().WriteTags[Index];
  if (Bytes.Size > LineSize || Bytes.Begin - Tag > TagReach - Bytes.Size)
    holdLines(Bytes, How, Caller);
}

/// Completes the list of written lines for a request that commits.
void prepareCommit();
void dropLines();

/// Brings the lines that the window holds of \p Bytes up to date.
void reloadLines(Range Bytes);
void zeroLines(Range Bytes);
void rekeyLines(Range Bytes);

bool isWritten(u64 Line);

/// Writes \p Bytes from the call's output number \p Index.
void pullOutput(Range Bytes, u32 Index, u64 Caller);

/// Whether a read of \p Bytes from the window could miss what the host holds.
bool mayBeStale(Range Bytes);

// Frames.cpp

/// XORs \p Size bytes with a repeated \p Key.
void applyKey(u8 *Bytes, u64 Size, u64 Key);

/// Puts the guards and keys of the live frames into a line that was fetched.
void encodeFrames(u64 Line);

/// Checks the guards in the written lines up to \p Highest, and takes guards
/// and keys out of them.
void decodeFrames(u64 Highest);

// Gate.cpp

/// Commits, and has the host throw \p Exception on from the gate.
[[noreturn]] void leaveGate(u64 Exception);

// Strings.cpp

/// The offset of the first \p Byte among \p Limit bytes, or else \p Limit.
u64 findByte(u64 Address, u8 Byte, u64 Limit);

extern "C" u64 __mvx_local_memset(u64 To, i32 Byte, u64 Size);

} // namespace mvx

/// The call site of the running function.
#define MVX_CALLER (mvx::toAddress(__builtin_return_address(0)) - 1)

#endif
