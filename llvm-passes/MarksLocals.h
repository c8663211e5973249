// Clears the marks that dead frames have left where a function's locals are.

#ifndef MVX_LLVM_PASSES_MARKSLOCALS_H
#define MVX_LLVM_PASSES_MARKSLOCALS_H

#include "llvm-passes/MarksRuntime.h"

namespace llvm {
class DominatorTree;
} // namespace llvm

namespace mvx::marks {

/// Whether a gate could see \p Object, or a copy of it with its marks.
bool escapes(const llvm::Value &Object);

void clearLocals(llvm::Function &F, const llvm::DominatorTree &Dominators,
                 Runtime &Emit);

} // namespace mvx::marks

#endif
