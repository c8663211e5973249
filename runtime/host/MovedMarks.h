// Carries marks through library functions that move memory out of sight. Each
// saves the marks first and returns a token, which is 0 if there were none.

#ifndef MVX_RUNTIME_HOST_MOVEDMARKS_H
#define MVX_RUNTIME_HOST_MOVEDMARKS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// \p Block has the old address and the new size. Looking afterwards would be
/// too late: another thread may have been given the old block by then.
u64 saveMarksOfBlock(Range Block);
/// \p Moved is empty if the block stayed where it was.
void restoreMarksOfBlock(u64 Token, Range Moved);

u64 saveMarksOfElements(Range Array, u64 ElementSize);
/// The elements are now in any order.
void restoreMarksOfElements(u64 Token, Range Array, u64 ElementSize);

} // namespace mvx

#endif
