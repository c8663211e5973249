// LLVM's pass managers and code generator, set up for the link step.

#ifndef MVX_TOOLS_LINK_TARGET_H
#define MVX_TOOLS_LINK_TARGET_H

#include "llvm/IR/Module.h"

namespace mvx {

/// Makes \p Context print its diagnostics and remember that there were errors.
void reportDiagnostics(llvm::LLVMContext &Context);

/// \p Pipeline is in the syntax of `opt -passes=`, our passes included.
llvm::Error runPasses(llvm::Module &M, llvm::StringRef Pipeline);

llvm::Expected<std::string> compile(llvm::Module &M, bool FixedAddress);

} // namespace mvx

#endif
