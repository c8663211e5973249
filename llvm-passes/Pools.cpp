// Makes room for guards around the blocks of declared allocators. A function is
// changed in place, so it keeps its name, address and side of the partition.
// The runtime calls may touch any memory as far as the optimiser knows, so no
// access to a block moves across them.

#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "runtime/protocol/Padding.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx {

static CallInst *callRuntime(IRBuilder<> &Emit, StringRef Name, Type *Result,
                             ArrayRef<Value *> Arguments) {
  SmallVector<Type *, 2> Parameters;
  for (Value *Each : Arguments)
    Parameters.push_back(Each->getType());
  FunctionCallee Callee =
      Emit.GetInsertBlock()->getModule()->getOrInsertFunction(
          (symbol::RuntimePrefix + Name).str(),
          FunctionType::get(Result, Parameters, /*isVarArg=*/false));
  auto *Declared = cast<Function>(Callee.getCallee());
  Declared->setVisibility(GlobalValue::HiddenVisibility);
  Declared->setDoesNotThrow();
  return Emit.CreateCall(Callee, Arguments);
}

/// Something is to follow the last call, so that is no longer a tail call.
static SmallVector<ReturnInst *> openReturns(Function &F) {
  SmallVector<ReturnInst *> Returns;
  for (BasicBlock &Block : F) {
    if (CallInst *Last = Block.getTerminatingMustTailCall())
      Last->setTailCallKind(CallInst::TCK_None);
    if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
      Returns.push_back(Return);
  }
  return Returns;
}

static void padAllocator(Function &F, Argument &Size) {
  auto *Ty = dyn_cast<IntegerType>(Size.getType());
  if (!Ty || Ty->getBitWidth() < 8 || Ty->getBitWidth() > 64 ||
      !F.getReturnType()->isPointerTy() ||
      F.getAttributes().getRetAlignment().valueOrOne() > GuardSize)
    return;

  IRBuilder<> Emit(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  SmallVector<Use *> Uses(make_pointer_range(Size.uses()));
  // Zero, and a size that could be negative or overflow, stay as they are: the
  // allocator may treat them specially.
  Value *Fits = Emit.CreateICmpULT(
      Emit.CreateSub(&Size, ConstantInt::get(Ty, 1)),
      ConstantInt::get(Ty, maxIntN(Ty->getBitWidth()) - PoolPadding));
  Value *Padded = Emit.CreateSelect(
      Fits, Emit.CreateAdd(&Size, ConstantInt::get(Ty, PoolPadding)), &Size);
  for (Use *Each : Uses)
    Each->set(Padded);

  for (ReturnInst *Return : openReturns(F)) {
    Value *Raw = Return->getReturnValue();
    BasicBlock *Unguarded = Return->getParent();
    Emit.SetInsertPoint(Return);
    Emit.SetInsertPoint(SplitBlockAndInsertIfThen(
        Emit.CreateAnd(Fits, Emit.CreateIsNotNull(Raw)), Return,
        /*Unreachable=*/false));
    CallInst *Guarded =
        callRuntime(Emit, "pool_block", Raw->getType(),
                    {Raw, Emit.CreateZExt(&Size, Emit.getInt64Ty())});
    Emit.SetInsertPoint(Return);
    PHINode *Result = Emit.CreatePHI(Raw->getType(), 2);
    Result->addIncoming(Raw, Unguarded);
    Result->addIncoming(Guarded, Guarded->getParent());
    Return->setOperand(0, Result);
  }
}

static void unpadDeallocator(Function &F, Argument &Block) {
  if (!Block.getType()->isPointerTy())
    return;
  IRBuilder<> Emit(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  if (DISubprogram *Source = F.getSubprogram())
    Emit.SetCurrentDebugLocation(
        DILocation::get(F.getContext(), Source->getLine(), 0, Source));
  CallInst *Raw = callRuntime(Emit, "pool_release", Block.getType(), &Block);
  Block.replaceUsesWithIf(Raw,
                          [&](Use &Each) { return Each.getUser() != Raw; });
  for (ReturnInst *Return : openReturns(F)) {
    Emit.SetInsertPoint(Return);
    callRuntime(Emit, "pool_released", Emit.getVoidTy(), &Block);
  }
}

static Argument *declaredArgument(Function &F, StringRef Attribute) {
  u64 Index = F.getFnAttributeAsParsedInteger(Attribute, F.arg_size());
  return Index < F.arg_size() ? F.getArg(Index) : nullptr;
}

PreservedAnalyses PoolsPass::run(llvm::Module &M,
                                 ModuleAnalysisManager & /*AM*/) {
  // Bitcode that was written out can be compiled again.
  constexpr StringLiteral Done = "mvx-padded";
  bool Changed = false;
  for (Function &F : M) {
    Argument *Size = declaredArgument(F, attr::Allocator);
    Argument *Block = declaredArgument(F, attr::Deallocator);
    if ((!Size && !Block) || F.isDeclaration() || F.hasFnAttribute(Done) ||
        F.hasFnAttribute(attr::Gate) || F.hasFnAttribute(Attribute::Naked))
      continue;
    if (Size && Block) {
      M.getContext().diagnose(DiagnosticInfoUnsupported(
          F, "a function cannot be both mvx_allocator and mvx_deallocator",
          F.getSubprogram()));
      continue;
    }
    Size ? padAllocator(F, *Size) : unpadDeallocator(F, *Block);
    F.addFnAttr(Done);
    F.removeFnAttr(Attribute::Memory);
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace mvx
