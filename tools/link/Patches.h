// A member that becomes a gate at link time was compiled as a plain function.
// It keeps its address: the link step writes a jump to its stub over its first
// instructions, in the output file.

#ifndef MVX_TOOLS_LINK_PATCHES_H
#define MVX_TOOLS_LINK_PATCHES_H

#include "tools/link/Merge.h"

namespace mvx {

/// Has the linker record where each such function and its stub end up.
void addPatchTable(const Merged &Compartment);

/// \p WithSymbols has the same layout as \p Output.
llvm::Error applyPatches(llvm::ArrayRef<Promotion> Promotions,
                         llvm::StringRef Output, llvm::StringRef WithSymbols);

} // namespace mvx

#endif
