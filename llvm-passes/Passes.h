// Declares the passes. Each is defined in the file of its name.

#ifndef MVX_LLVM_PASSES_PASSES_H
#define MVX_LLVM_PASSES_PASSES_H

#include "llvm/IR/PassManager.h"

namespace mvx {

#define MVX_PASS(NAME, CLASS)                                                  \
  struct CLASS : llvm::PassInfoMixin<CLASS> {                                  \
    llvm::PreservedAnalyses run(llvm::Module &M,                               \
                                llvm::ModuleAnalysisManager &AM);              \
    static bool isRequired() { return true; }                                  \
  };
#include "llvm-passes/Passes.def"

/// Returns false if no pass has that name.
inline bool addPassNamed(llvm::StringRef Name,
                         llvm::ModulePassManager &Passes) {
#define MVX_PASS(NAME, CLASS)                                                  \
  if (Name == (NAME)) {                                                        \
    Passes.addPass(CLASS());                                                   \
    return true;                                                               \
  }
#include "llvm-passes/Passes.def"
  return false;
}

} // namespace mvx

#endif
