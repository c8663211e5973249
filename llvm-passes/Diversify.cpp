// Turns the instrumented compartment into one variant: its mask, its order of
// functions and the layout of its machine frames. Nothing here changes which
// lines it touches.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace mvx {

/// Leaves a gap between the return address and the spills, whose size differs
/// in any two variants.
static void padFrame(Function &F, u64 Variant) {
  constexpr u64 Unit = 16;
  u64 Size = (xxh3_64bits(F.getName()) + Variant) % MaxVariants * Unit;
  if (Size == 0)
    return;
  IRBuilder<> B(&*F.getEntryBlock().getFirstInsertionPt());
  Type *Gap = ArrayType::get(B.getInt8Ty(), Size);
  Value *Padding = B.CreateAlloca(Gap, nullptr, "padding");
  // An operand in memory keeps the slot without costing an instruction.
  B.CreateCall(InlineAsm::get(FunctionType::get(B.getVoidTy(), B.getPtrTy(),
                                                /*isVarArg=*/false),
                              "", "*m", /*hasSideEffects=*/true),
               Padding)
      ->addParamAttr(
          0, Attribute::get(F.getContext(), Attribute::ElementType, Gap));
}

/// An image has no libc, unwinder or tracing hooks; reports walk its frames.
static void makeFreestanding(Function &F) {
  for (auto Kind : {Attribute::OptimizeNone, Attribute::MinSize,
                    Attribute::UWTable, Attribute::StackProtect,
                    Attribute::StackProtectReq, Attribute::StackProtectStrong})
    F.removeFnAttr(Kind);
  for (StringRef Key :
       {"fentry-call", "instrument-function-entry-inlined",
        "instrument-function-exit-inlined", "patchable-function-entry",
        "patchable-function-prefix", "xray-instruction-threshold"})
    F.removeFnAttr(Key);
  F.addFnAttr("frame-pointer", "all");
  F.addFnAttr("no-builtins");
  F.setDoesNotThrow();
  F.setSection("");
}

PreservedAnalyses DiversifyPass::run(llvm::Module &M,
                                     ModuleAnalysisManager & /*AM*/) {
  auto *Flag =
      mdconst::extract_or_null<ConstantInt>(M.getModuleFlag(md::Variant));
  u64 Variant = Flag ? Flag->getZExtValue() % MaxVariants : 0;
  createImageConstant(
      M, "__mvx_mask",
      ConstantInt::get(Type::getInt64Ty(M.getContext()), CodeMasks[Variant]));

  SmallVector<std::pair<u64, Function *>> Order;
  for (Function *F : members(M))
    Order.emplace_back(xxh3_64bits((Twine(Variant) + F->getName()).str()), F);
  llvm::sort(Order, less_first());
  for (auto [Key, F] : Order) {
    makeFreestanding(*F);
    padFrame(*F, Variant);
    M.getFunctionList().splice(M.end(), M.getFunctionList(), F->getIterator());
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
