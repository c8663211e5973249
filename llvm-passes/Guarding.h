// What the passes that pad the host's locals and globals have in common.

#ifndef MVX_LLVM_PASSES_GUARDING_H
#define MVX_LLVM_PASSES_GUARDING_H

#include "runtime/protocol/Padding.h"
#include "llvm/IR/Module.h"

namespace mvx {

/// An object with a guard on each side. It keeps its alignment.
struct PaddedObject {
  /// Beyond this, the program probably cares what shares the object's pages.
  static constexpr u64 MaxAlignment = 64;

  PaddedObject(llvm::Type *Ty, llvm::Align Wanted, const llvm::DataLayout &DL)
      : Alignment(std::max(Wanted, llvm::Align(WordSize))),
        Offset(std::max(GuardSize, Alignment.value())),
        Size(DL.getTypeAllocSize(Ty)) {
    llvm::Type *Byte = llvm::Type::getInt8Ty(Ty->getContext());
    Whole =
        llvm::StructType::get(Ty->getContext(),
                              {llvm::ArrayType::get(Byte, Offset), Ty,
                               llvm::ArrayType::get(Byte, paddingBehind(Size))},
                              /*isPacked=*/true);
  }

  llvm::Align Alignment;
  u64 Offset;
  u64 Size;
  llvm::StructType *Whole;
};

/// Returns true at most once for a module and a \p Flag, since bitcode that was
/// written out can be compiled again. Padding would hide overflows from a
/// sanitizer, so its modules get none.
inline bool claimForPadding(llvm::Module &M, llvm::StringRef Flag) {
  auto IsSanitized = [](const llvm::Function &F) {
    return F.hasFnAttribute(llvm::Attribute::SanitizeAddress) ||
           F.hasFnAttribute(llvm::Attribute::SanitizeHWAddress) ||
           F.hasFnAttribute(llvm::Attribute::SanitizeMemory);
  };
  if (M.getModuleFlag(Flag) || llvm::any_of(M, IsSanitized) ||
      M.getDataLayout().getPointerSize() != WordSize)
    return false;
  M.addModuleFlag(llvm::Module::Max, Flag, 1);
  return true;
}

/// A string for reports, which the linker may merge with others.
inline llvm::GlobalVariable *createName(llvm::Module &M, llvm::StringRef Name) {
  llvm::Constant *Text =
      llvm::ConstantDataArray::getString(M.getContext(), Name);
  auto *String = new llvm::GlobalVariable(
      M, Text->getType(), /*isConstant=*/true,
      llvm::GlobalValue::PrivateLinkage, Text, "mvx.name");
  String->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  String->setAlignment(llvm::Align(1));
  return String;
}

} // namespace mvx

#endif
