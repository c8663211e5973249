// Turns what compiled host code knows of a word's origin into marks.

#ifndef MVX_RUNTIME_HOST_PROVENANCE_H
#define MVX_RUNTIME_HOST_PROVENANCE_H

#include "runtime/protocol/Provenance.h"

namespace mvx {

/// The origin of \p Word, which was loaded from \p Slot: its mark, or else
/// \p Unmarked. The result stays good when the slot is overwritten.
u32 originOfLoad(u64 Slot, u64 Word, u32 Unmarked);

/// Call before \p Word is stored to \p Slot.
void markStore(u64 Slot, u64 Word, u32 Origin);

/// \p Word leaves its function as an integer.
void exposeIfVouched(u64 Word, u32 Origin);

/// Vouches for the word at \p Slot if it points to code and has no mark.
void vouchSlot(u64 Slot);

/// Likewise for each aligned word of \p Object that is a function's entry.
void vouchObject(Range Object);

} // namespace mvx

#endif
