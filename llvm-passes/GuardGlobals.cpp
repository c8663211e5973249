// Pads the globals that hold arrays, and lists them for the runtime. The symbol
// becomes an alias into the padded object, with the size that it had. The list
// refers to that object, so a symbol that the loader binds elsewhere, by a copy
// relocation or by interposition, is merely unguarded.

#include "llvm-passes/Guarding.h"
#include "llvm-passes/Passes.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace mvx {

static bool holdsArray(const Type *Ty) {
  return Ty->isArrayTy() || any_of(Ty->subtypes(), holdsArray);
}

static bool canPad(const GlobalVariable &Global) {
  const DataLayout &DL = Global.getDataLayout();
  // Private objects are the compiler's: literals and the like.
  if (Global.isDeclaration() ||
      !(Global.hasExternalLinkage() || Global.hasInternalLinkage()))
    return false;
  return holdsArray(Global.getValueType()) && !Global.hasSection() &&
         !Global.hasImplicitSection() && !Global.hasComdat() &&
         !Global.isThreadLocal() && Global.getAddressSpace() == 0 &&
         !Global.isExternallyInitialized() &&
         !Global.hasMetadata(LLVMContext::MD_type) &&
         !Global.getName().starts_with("_ZT") && // Virtual tables, type names.
         DL.getTypeAllocSize(Global.getValueType()) != 0 &&
         DL.getPreferredAlign(&Global) <= PaddedObject::MaxAlignment;
}

/// A GuardedGlobal, which the linker keeps exactly if it keeps \p Padded.
static GlobalVariable *createEntry(GlobalVariable &Padded, Constant *Object,
                                   u64 Size, StringRef Name) {
  llvm::Module &M = *Padded.getParent();
  Type *Word = Type::getInt64Ty(M.getContext());
  auto *Ty = StructType::get(Word, Word, Word);
  auto *Entry =
      new GlobalVariable(M, Ty, /*isConstant=*/true,
                         GlobalValue::PrivateLinkage, nullptr, "mvx.global");
  auto OffsetOf = [&](Constant *Target) {
    return ConstantExpr::getSub(ConstantExpr::getPtrToInt(Target, Word),
                                ConstantExpr::getPtrToInt(Entry, Word));
  };
  Entry->setInitializer(ConstantStruct::get(Ty, OffsetOf(Object),
                                            OffsetOf(createName(M, Name)),
                                            ConstantInt::get(Word, Size)));
  Entry->setSection(GlobalsSection);
  Entry->setAlignment(Align(alignof(GuardedGlobal)));
  Entry->setMetadata(
      LLVMContext::MD_associated,
      MDNode::get(M.getContext(), ValueAsMetadata::get(&Padded)));
  return Entry;
}

static GlobalVariable *pad(GlobalVariable &Global) {
  llvm::Module &M = *Global.getParent();
  const DataLayout &DL = M.getDataLayout();
  PaddedObject Layout(Global.getValueType(), DL.getPreferredAlign(&Global), DL);
  Constant *Initial = ConstantStruct::get(
      Layout.Whole, Constant::getNullValue(Layout.Whole->getElementType(0)),
      Global.getInitializer(),
      Constant::getNullValue(Layout.Whole->getElementType(2)));
  auto *Padded = new GlobalVariable(M, Layout.Whole, Global.isConstant(),
                                    GlobalValue::PrivateLinkage, Initial,
                                    "mvx.padded." + Global.getName(), &Global);
  Padded->setAlignment(Layout.Alignment);
  Padded->copyMetadata(&Global, Layout.Offset);
  if (std::optional<CodeModel::Model> Model = Global.getCodeModel())
    Padded->setCodeModel(*Model);

  Constant *Object = ConstantExpr::getInBoundsGetElementPtr(
      Type::getInt8Ty(M.getContext()), Padded,
      ConstantInt::get(Type::getInt64Ty(M.getContext()), Layout.Offset));
  GlobalAlias *Symbol = GlobalAlias::create(
      Global.getValueType(), 0, Global.getLinkage(), "", Object, &M);
  Symbol->setVisibility(Global.getVisibility());
  Symbol->setDSOLocal(Global.isDSOLocal());
  Symbol->takeName(&Global);
  Global.replaceAllUsesWith(Symbol);
  Global.eraseFromParent();
  return createEntry(
      *Padded, Object, Layout.Size,
      demangle(GlobalValue::dropLLVMManglingEscape(Symbol->getName())));
}

PreservedAnalyses GuardGlobalsPass::run(llvm::Module &M,
                                        ModuleAnalysisManager & /*AM*/) {
  if (!claimForPadding(M, "mvx.guard-globals"))
    return PreservedAnalyses::all();
  SmallVector<GlobalValue *> Entries;
  for (GlobalVariable *Global : to_vector(make_pointer_range(M.globals())))
    if (canPad(*Global))
      Entries.push_back(pad(*Global));
  if (!Entries.empty())
    appendToCompilerUsed(M, Entries);
  return PreservedAnalyses::none();
}

} // namespace mvx
