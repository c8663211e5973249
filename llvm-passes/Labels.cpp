// Makes computed goto independent of code layout: the address of a label
// becomes a small number, and a jump to one becomes a switch.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

using LabelNumbers = DenseMap<BasicBlock *, ConstantInt *>;

static void lowerJump(IndirectBrInst &Jump, const LabelNumbers &Numbers) {
  BasicBlock *From = Jump.getParent();
  IRBuilder<> B(&Jump);
  auto *Wild = BasicBlock::Create(B.getContext(), "", From->getParent());
  SwitchInst *Switch =
      B.CreateSwitch(B.CreatePtrToInt(Jump.getAddress(), B.getInt64Ty()), Wild);
  SmallPtrSet<BasicBlock *, 16> Seen;
  for (BasicBlock *Target : Jump.successors()) {
    if (Seen.insert(Target).second && Numbers.contains(Target))
      Switch->addCase(Numbers.lookup(Target), Target);
    else
      Target->removePredecessor(From, /*KeepOneInputPHIs=*/true);
  }
  B.SetInsertPoint(Wild);
  B.CreateUnreachable();
  Jump.eraseFromParent();
}

PreservedAnalyses LabelsPass::run(llvm::Module &M,
                                  ModuleAnalysisManager & /*AM*/) {
  for (Function *F : members(M)) {
    LabelNumbers Numbers;
    for (BasicBlock &Block : *F) {
      BlockAddress *Address = BlockAddress::lookup(&Block);
      if (!Address)
        continue;
      ConstantInt *Number = ConstantInt::get(Type::getInt64Ty(M.getContext()),
                                             Numbers.size() + 1);
      Numbers[&Block] = Number;
      Address->replaceAllUsesWith(
          ConstantExpr::getIntToPtr(Number, Address->getType()));
      Address->destroyConstant();
    }
    for (BasicBlock &Block : *F)
      if (auto *Jump = dyn_cast<IndirectBrInst>(Block.getTerminator()))
        lowerJump(*Jump, Numbers);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
