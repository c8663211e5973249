// Plans the checks of a member: which accesses share one, and where it goes.
//
// A check holds until lines are dropped, which only a call-out does. It may be
// widened to nearby bytes that later code accesses on some paths only. It still
// faults only where the plain code would.

#ifndef MVX_LLVM_PASSES_SPANS_H
#define MVX_LLVM_PASSES_SPANS_H

#include "llvm-passes/Compartment.h"
#include "llvm/IR/PassManager.h"

namespace mvx {

/// Bytes that some loads and stores stay within.
struct Span {
  llvm::Instruction *Before; ///< Begin and Size are ready here.
  llvm::Value *Begin;
  llvm::Value *Size;
  bool Writes;
  bool NeedsCheck;
  /// If it was widened: the distance of a byte that is sure to be accessed.
  std::optional<u64> Certain;
  /// Each with its distance from Begin, unless that changes in a loop.
  llvm::SmallVector<std::pair<llvm::Instruction *, std::optional<u64>>, 2>
      Accesses;
};

/// Covers every access of \p F to the partition. \p Drops tells the
/// instructions after which no earlier check holds.
std::vector<Span>
planSpans(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses,
          llvm::function_ref<bool(const llvm::Instruction &)> Drops);

} // namespace mvx

#endif
