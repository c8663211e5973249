// Lays a member's locals out on the data stack, between guards.

#ifndef MVX_LLVM_PASSES_FRAMES_H
#define MVX_LLVM_PASSES_FRAMES_H

#include "llvm/IR/Function.h"

namespace mvx {

constexpr uint64_t StackAlignment = 16;

void lowerFrame(llvm::Function &F);

} // namespace mvx

#endif
