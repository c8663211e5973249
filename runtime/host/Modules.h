// The executable and the shared libraries that are loaded: where their code is,
// and what a commit must not change. Queries are lock-free.

#ifndef MVX_RUNTIME_HOST_MODULES_H
#define MVX_RUNTIME_HOST_MODULES_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// Notices modules that came or went, and vouches for their relocations. Costs
/// a few loads when nothing did.
void refreshModules();

/// Indexed by bits 16 to 31 of a word: 0 if no such address is code.
const u8 *codeFilter();

/// Whether the low six bytes of \p Word lie in a module's code.
bool isCode(u64 Word);

/// Whether \p Address starts a function, as far as unwind tables tell. True for
/// a PLT entry and for code that has no table. Cached.
bool isFunctionEntry(u64 Address);

/// Whether \p Bytes overlap a module's read-only memory, a GOT, or the
/// runtime's variables. Quick for memory outside modules.
bool isProtected(Range Bytes);

} // namespace mvx

#endif
