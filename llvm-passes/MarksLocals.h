// Clears the marks that dead frames have left where a function's locals are.

#ifndef MVX_LLVM_PASSES_MARKSLOCALS_H
#define MVX_LLVM_PASSES_MARKSLOCALS_H

#include "llvm-passes/MarksRuntime.h"
#include "llvm/IR/CycleInfo.h"

namespace llvm {
class DominatorTree;
} // namespace llvm

namespace mvx::marks {

/// Whether a gate could see \p Object, or a copy of it with its marks.
bool escapes(const llvm::Value &Object);

/// Many functions return before they use their locals. This finds the latest
/// place after \p Start that is reached at most once in a lifetime of \p Local.
llvm::Instruction *latestPlace(llvm::AllocaInst &Local,
                               llvm::Instruction *Start,
                               const llvm::DominatorTree &Dominators,
                               const llvm::CycleInfo &Cycles);

void clearLocals(llvm::Function &F, const llvm::DominatorTree &Dominators,
                 Runtime &Emit);

} // namespace mvx::marks

#endif
