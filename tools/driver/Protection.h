// The flags that make stock Clang build a protected program.

#ifndef MVX_TOOLS_DRIVER_PROTECTION_H
#define MVX_TOOLS_DRIVER_PROTECTION_H

#include "tools/driver/CommandLine.h"

namespace mvx {

/// The flags for Clang to take before those of \p Line. \p Root is the folder
/// that holds bin/, lib/ and libexec/.
llvm::Expected<std::vector<std::string>> compileFlags(const CommandLine &Line,
                                                      llvm::StringRef Root);

/// The flags that send a link through the link step.
std::vector<std::string> linkFlags(llvm::StringRef Root);

} // namespace mvx

#endif
