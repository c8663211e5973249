// Values cross between the host and the variants as 64-bit words. Each scalar
// or vector starts a word of its own, and padding is zero.

#ifndef MVX_LLVM_PASSES_WORDS_H
#define MVX_LLVM_PASSES_WORDS_H

#include "runtime/protocol/Module.h"
#include "llvm/IR/IRBuilder.h"

namespace mvx {

Signature signatureOf(llvm::ArrayRef<llvm::Type *> Arguments,
                      llvm::Type *Result);

/// The fields of \p Words, as they lie in the structure.
llvm::SmallVector<llvm::Constant *, 4> signatureFields(llvm::LLVMContext &C,
                                                       const Signature &Words);

/// Reports an error at \p Where and returns false if there are too many.
bool checkWordLimit(const Signature &Words, const llvm::Function &In,
                    const llvm::DebugLoc &Where);

/// Room for the arguments and, afterwards, the result.
llvm::AllocaInst *allocateWords(llvm::Function &In, const Signature &Words);

void storeWords(llvm::IRBuilderBase &B, llvm::Value *Words,
                llvm::ArrayRef<llvm::Value *> Values);

llvm::SmallVector<llvm::Value *> loadWords(llvm::IRBuilderBase &B,
                                           llvm::Value *Words,
                                           llvm::ArrayRef<llvm::Type *> Types);

} // namespace mvx

#endif
