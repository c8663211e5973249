// Judges the lines in which the variants differ or that held code pointers.
//
// Bytes may differ only as the variants' masks make them: in a whole code
// pointer at any address, or in what is left of one that was partly written
// over. The first is vouched for, the second is tainted and must not be sent.

#ifndef MVX_RUNTIME_HOST_REVIEW_H
#define MVX_RUNTIME_HOST_REVIEW_H

#include "runtime/host/Buffer.h"
#include "runtime/host/LineBits.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Report.h"

#include <optional>

namespace mvx {

struct ReviewedLine {
  u64 Address;
  u32 WritePlace;
  u8 Original[LineSize];
  u8 Bytes[MaxVariants][LineSize];
};

/// A mark that the commit will set. A tainted one takes its value from memory.
struct NewMark {
  Mark Made;
  u32 WritePlace;
};

/// Adds the marks for the line at \p Index, or finds it at fault. A pointer can
/// straddle two of \p Lines.
std::optional<Finding> reviewLine(const Buffer<ReviewedLine> &Lines, u64 Index,
                                  unsigned Variants, Buffer<NewMark> &Marks);

/// Taints the code addresses in \p Bytes that are new, and equal in all
/// variants.
void taintCodeAddresses(u64 Line, const u8 *Bytes, const LineBits &Changed,
                        u32 WritePlace, Buffer<NewMark> &Marks,
                        const LineBits &Differing = {});

} // namespace mvx

#endif
