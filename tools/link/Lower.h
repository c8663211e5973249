// Optimises and instruments the compartment, once for all variants.

#ifndef MVX_TOOLS_LINK_LOWER_H
#define MVX_TOOLS_LINK_LOWER_H

#include "tools/link/Merge.h"

namespace mvx {

/// Leaves members that are ready for instrumenting: calls across units are
/// inlined, and the local functions have joined them.
llvm::Error optimise(Merged &Compartment, const Program &Whole,
                     const Linker &Tools);

/// Turns call-outs into requests, and gives private locals their keys.
llvm::Error makeRequests(Merged &Compartment);

/// Returns the variants' code as bitcode. The host's code stays in the module.
/// The image's functions are numbered: the gates' handlers, then one for each
/// destination.
llvm::Expected<std::string> instrument(Merged &Compartment);

} // namespace mvx

#endif
