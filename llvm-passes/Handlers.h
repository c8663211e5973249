// Generates the code around a gate from its type. The stub runs in the host and
// packs the arguments into words. The handler runs in each variant, unpacks
// them and calls the body. The pointer list tells the runtime which memory
// behind the arguments holds code pointers.

#ifndef MVX_LLVM_PASSES_HANDLERS_H
#define MVX_LLVM_PASSES_HANDLERS_H

#include "runtime/protocol/Module.h"
#include "llvm/IR/Function.h"

namespace mvx {

/// A variadic gate passes a va_list after its named arguments.
Signature gateSignature(const llvm::Function &Body);

llvm::Function *createHandler(llvm::Function &Body, const llvm::Twine &Name);

/// For a gate or a call in \p Near. Returns null if no argument has one.
llvm::Function *createPointerList(llvm::Function &Near,
                                  llvm::ArrayRef<llvm::Type *> Types,
                                  llvm::AttributeList Attributes,
                                  const llvm::Twine &Name);

/// Makes an internal function that can stand in for \p Body and enters the
/// gate that \p Descriptor describes. It keeps \p Handler alive, and with it
/// all that the body refers to. That and \p List may be null.
llvm::Function *createStub(llvm::Function &Body, llvm::Constant *Descriptor,
                           llvm::Function *Handler, llvm::Function *List);

/// An internal `void (Parameters)` that is compiled for the processor that
/// \p Like is compiled for.
llvm::Function *createHelper(llvm::Function &Like,
                             llvm::ArrayRef<llvm::Type *> Parameters,
                             const llvm::Twine &Name,
                             llvm::Type *Result = nullptr);

/// Declares a function of the runtime that is linked into the same file.
llvm::FunctionCallee declareRuntime(llvm::Module &M, llvm::StringRef Name,
                                    llvm::Type *Result,
                                    llvm::ArrayRef<llvm::Type *> Parameters);

/// The x86-64 va_list.
llvm::StructType *variadicListType(llvm::LLVMContext &C);

} // namespace mvx

#endif
