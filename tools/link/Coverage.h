// How much of a gate's data is randomised, and where it can commit.

#ifndef MVX_TOOLS_LINK_COVERAGE_H
#define MVX_TOOLS_LINK_COVERAGE_H

#include "runtime/protocol/Basics.h"
#include "llvm/IR/Function.h"

namespace mvx {

struct Coverage {
  u64 Locals = 0; ///< That are kept in memory.
  u64 LocalBytes = 0;
  u64 PrivateLocals = 0;
  u64 PrivateBytes = 0;
  /// Each kind of commit before the gate returns, with its nearest place.
  std::vector<std::string> Commits;
};

Coverage coverageOf(llvm::Function &Handler);

} // namespace mvx

#endif
