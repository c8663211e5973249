// Every symbol named here is hidden and defined in the same module, so a test
// is one load and a call is direct.

#include "llvm-passes/MarksRuntime.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx::marks {

Runtime::Runtime(Function &F) : IRBuilder(F.getContext()), F(F) {}

Constant *Runtime::variable(StringRef Name, Type *Ty) {
  auto *Variable =
      cast<GlobalValue>(F.getParent()->getOrInsertGlobal(Name, Ty));
  Variable->setVisibility(GlobalValue::HiddenVisibility);
  return Variable;
}

Value *Runtime::passesFilter(ArrayRef<Value *> Indices) {
  Constant *Filter =
      variable("__mvx_not_code", ArrayType::get(getInt8Ty(), FilterSize));
  Value *NoneIsCode = nullptr;
  for (Value *Index : Indices) {
    // Programs copy words that they never set.
    Value *Offset = CreateZExt(CreateFreeze(Index), getInt64Ty());
    Value *NotCode =
        CreateLoad(getInt8Ty(), CreateInBoundsPtrAdd(Filter, Offset));
    NoneIsCode = NoneIsCode ? CreateAnd(NoneIsCode, NotCode) : NotCode;
  }
  return CreateIsNull(NoneIsCode);
}

Value *Runtime::mayBeCode(ArrayRef<Value *> Words) {
  // A constant that gets this far is a function's address.
  if (any_of(Words, IsaPred<Constant>))
    return getTrue();
  static_assert(FilterShift == 16 && FilterSize == 1 << 16);
  return passesFilter(map_to_vector(Words, [&](Value *Word) {
    return CreateLShr(CreateTrunc(Word, getInt32Ty()), FilterShift);
  }));
}

Value *Runtime::mayHoldCode(ArrayRef<Value *> Slots) {
  return passesFilter(map_to_vector(Slots, [&](Value *Slot) -> Value * {
    return CreateAlignedLoad(
        getInt16Ty(), CreatePtrAdd(Slot, getInt64(FilterShift / 8)), Align(1));
  }));
}

Value *Runtime::isRaised(u8 Alert) {
  Value *Alerts =
      CreateLoad(getInt8Ty(), variable("__mvx_alerts", getInt8Ty()));
  return CreateIsNotNull(CreateAnd(Alerts, Alert));
}

Value *Runtime::rarely(Value *Condition, function_ref<Value *()> Emit) {
  if (Condition == getTrue())
    return Emit();
  Instruction *End = &*GetInsertPoint();
  Instruction *Before = End->getPrevNode();
  Rare New{Condition, {}, Emit()};
  for (Instruction *Each = Before ? Before->getNextNode()
                                  : &End->getParent()->front();
       Each != End; Each = Each->getNextNode())
    New.Body.push_back(Each);
  Pending.push_back(New);
  return New.Result;
}

CallInst *Runtime::callPlain(StringRef Name, ArrayRef<Value *> Arguments,
                             Type *Result) {
  auto *Signature = FunctionType::get(
      Result ? Result : getVoidTy(),
      map_to_vector(Arguments, [](Value *Each) { return Each->getType(); }),
      /*isVarArg=*/false);
  FunctionCallee Callee =
      F.getParent()->getOrInsertFunction(("__mvx_" + Name).str(), Signature);
  auto *Declared = cast<Function>(Callee.getCallee());
  Declared->setVisibility(GlobalValue::HiddenVisibility);
  Declared->setDoesNotThrow();
  Emitted = true;
  CallInst *Call = CreateCall(Callee, Arguments);
  Call->setNoSanitizeMetadata();
  return Call;
}

CallInst *Runtime::call(StringRef Name, ArrayRef<Value *> Arguments,
                        Type *Result) {
  CallInst *Call = callPlain(Name, Arguments, Result);
  Call->getCalledFunction()->setCallingConv(CallingConv::PreserveMost);
  Call->setCallingConv(CallingConv::PreserveMost);
  return Call;
}

/// An alloca that a split leaves outside the entry block becomes dynamic.
static void gatherAllocas(BasicBlock &Entry) {
  BasicBlock::iterator End = Entry.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &Each : make_early_inc_range(make_range(End, Entry.end())))
    if (auto *Local = dyn_cast<AllocaInst>(&Each);
        Local && Local->isStaticAlloca())
      Local->moveBefore(&*End);
}

bool Runtime::finish() {
  if (!Pending.empty())
    gatherAllocas(F.getEntryBlock());
  MDNode *Unlikely = MDBuilder(Context).createUnlikelyBranchWeights();
  // Backwards, so that each split has little to move.
  for (Rare &Each : reverse(Pending)) {
    BasicBlock *Head = Each.Body.front()->getParent();
    Instruction *Leave = SplitBlockAndInsertIfThen(
        Each.Condition, Each.Body.front(), /*Unreachable=*/false, Unlikely);
    for (Instruction *Moved : Each.Body)
      Moved->moveBefore(Leave);
    if (!Each.Result)
      continue;
    PHINode *Merged = PHINode::Create(Each.Result->getType(), 2, "",
                                      Leave->getSuccessor(0)->begin());
    Each.Result->replaceAllUsesWith(Merged);
    Merged->addIncoming(Each.Result, Leave->getParent());
    Merged->addIncoming(Constant::getNullValue(Merged->getType()), Head);
  }
  Pending.clear();
  return Emitted;
}

} // namespace mvx::marks
