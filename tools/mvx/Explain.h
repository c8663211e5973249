// The three forms of `mvx explain`.

#ifndef MVX_TOOLS_MVX_EXPLAIN_H
#define MVX_TOOLS_MVX_EXPLAIN_H

#include "tools/mvx/Decisions.h"

namespace mvx {

void printOverview(const Decisions &Decided, llvm::raw_ostream &Out);

/// Says why each function called \p Name is in or out. Fails if there is none.
llvm::Error explainFunction(const Decisions &Decided, llvm::StringRef Name,
                            bool AsJSON, llvm::raw_ostream &Out);

/// Fails once for each entry of \p Lists that had no effect on any program.
llvm::Error checkLists(llvm::ArrayRef<std::string> Lists,
                       llvm::ArrayRef<Decisions> Programs,
                       llvm::raw_ostream &Out);

} // namespace mvx

#endif
