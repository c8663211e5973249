// Marks say which words of host memory are code pointers. A mark counts only
// while its six bytes hold the value it was made for, so ordinary stores need
// not remove it. Everything here is lock-free and safe in a signal handler.

#ifndef MVX_RUNTIME_HOST_MARKS_H
#define MVX_RUNTIME_HOST_MARKS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

enum class MarkKind : u8 {
  None,
  Vouched,   ///< By the host.
  Committed, ///< Vouched by a commit.
  Tainted,   ///< Written by the compartment as plain data.
};

struct Mark {
  u64 Address = 0; ///< Need not be aligned.
  u64 Value = 0;   ///< Within CodePointerBits.
  MarkKind Kind = MarkKind::None;
  /// Bit N: the variants differed in byte N, which must not leave the process.
  u8 SecretBytes = 0;

  bool vouched() const {
    return Kind == MarkKind::Vouched || Kind == MarkKind::Committed;
  }
};

/// Replaces any mark that starts in the same aligned word.
void setMark(const Mark &New);

/// The mark at exactly \p Address, if it was made for the low bytes of \p Word.
Mark markOf(u64 Address, u64 Word);

constexpr unsigned MaxLineMarks = LineSize / WordSize + 1;

/// Collects the marks that overlap the line at \p Line and that still count,
/// given that it holds \p Bytes. Returns their number.
unsigned marksOfLine(u64 Line, const u8 *Bytes, Mark (&Found)[MaxLineMarks]);

/// Removes the marks that overlap \p Bytes.
void clearMarks(Range Bytes);

/// An integer of unknown origin is a code pointer only if the program has
/// turned that same pointer into an integer.
void expose(u64 Code);
bool isExposed(u64 Word);

} // namespace mvx

#endif
