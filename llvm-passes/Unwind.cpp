// Lets exceptions pass through variants, which have no unwinder. The host
// catches what a call-out throws and puts it in the segment. After each call,
// a member looks there, and goes to its landing pad or returns.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

#include <map>

using namespace llvm;

namespace mvx {
namespace {

constexpr u64 ExceptionField = offsetof(Segment, Exception);

/// `nounwind` is no guide: C code has it, and exceptions pass through C.
bool startsUnwinding(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->isInlineAsm())
    return isa<ResumeInst>(I);
  const Function *Callee = calleeOf(*Call);
  return !Callee || isHostFunction(*Callee);
}

class Lowering {
public:
  explicit Lowering(llvm::Module &M)
      : Unwinding(membersReaching(M, startsUnwinding)) {}

  void run(Function &F) {
    for (Instruction *I : instructionsOf(F)) {
      if (auto *Invoke = dyn_cast<InvokeInst>(I))
        lowerInvoke(*Invoke);
      else if (auto *Call = dyn_cast<CallInst>(I))
        lowerCall(*Call);
      else if (auto *Pad = dyn_cast<LandingPadInst>(I))
        lowerPad(*Pad);
      else if (auto *Resume = dyn_cast<ResumeInst>(I))
        lowerResume(*Resume);
    }
  }

private:
  /// The selector of a caught type. 0 stands for none, -1 for a filter.
  ConstantInt *selectorOf(Value *TypeInfo) {
    unsigned Next = Selectors.size() + 1;
    return ConstantInt::get(
        Type::getInt32Ty(TypeInfo->getContext()),
        Selectors.try_emplace(TypeInfo, Next).first->second);
  }

  /// A call that looks as if it never returned does so when it throws.
  static Value *isUnwindingAfter(IRBuilder<> &B, CallInst &Call) {
    Call.removeFnAttr(Attribute::NoReturn);
    return B.CreateIsNotNull(loadField(B, ExceptionField));
  }

  void lowerCall(CallInst &Call) {
    if (Call.getIntrinsicID() == Intrinsic::eh_typeid_for) {
      Call.replaceAllUsesWith(selectorOf(Call.getArgOperand(0)));
      Call.eraseFromParent();
      return;
    }
    if (Call.isMustTailCall() || isa<ReturnInst>(Call.getNextNode()) ||
        (!startsUnwinding(Call) && !Unwinding.contains(calleeOf(Call))))
      return;
    IRBuilder<> B(Call.getNextNode());
    returnInstead(*rarely(B, isUnwindingAfter(B, Call), /*Returns=*/false));
  }

  static void lowerInvoke(InvokeInst &Invoke) {
    CallInst *Call = createCallMatchingInvoke(&Invoke);
    IRBuilder<> B(&Invoke);
    B.Insert(Call)->takeName(&Invoke);
    Invoke.replaceAllUsesWith(Call);
    B.CreateCondBr(isUnwindingAfter(B, *Call), Invoke.getUnwindDest(),
                   Invoke.getNormalDest(),
                   MDBuilder(B.getContext()).createUnlikelyBranchWeights());
    Invoke.eraseFromParent();
  }

  static void returnInstead(Instruction &End) {
    IRBuilder<> B(&End);
    emitEmptyReturn(B);
    End.eraseFromParent();
  }

  static void lowerResume(ResumeInst &Resume) {
    IRBuilder<> B(&Resume);
    storeField(B, ExceptionField, B.CreateExtractValue(Resume.getValue(), 0));
    returnInstead(Resume);
  }

  void lowerPad(LandingPadInst &Pad) {
    IRBuilder<> B(Pad.getNextNode());
    B.SetCurrentDebugLocation(Pad.getDebugLoc());
    Value *Exception =
        B.CreateIntToPtr(loadField(B, ExceptionField), B.getPtrTy());
    storeField(B, ExceptionField, B.getInt64(0));
    Value *Selector = B.getInt32(0);
    if (Pad.getNumClauses() != 0)
      Selector = B.CreateCall(matcherFor(Pad), Exception);
    if (!Pad.isCleanup()) {
      Instruction *End = rarely(B, B.CreateIsNull(Selector), /*Returns=*/false);
      IRBuilder<> Cold(End);
      storeField(Cold, ExceptionField, Exception);
      returnInstead(*End);
    }
    Value *Caught = Constant::getNullValue(Pad.getType());
    Caught = B.CreateInsertValue(Caught, Exception, 0);
    Pad.replaceAllUsesWith(B.CreateInsertValue(Caught, Selector, 1));
    Pad.eraseFromParent();
  }

  /// A host function that throws the exception again, at the clauses of
  /// \p Pad. So the language's own runtime matches types and adjusts pointers.
  Function *matcherFor(LandingPadInst &Pad) {
    std::vector<Value *> Clauses(Pad.op_begin(), Pad.op_end());
    Function *&Matcher = Matchers[Clauses];
    if (Matcher)
      return Matcher;

    LLVMContext &C = Pad.getContext();
    IRBuilder<> B(C);
    Matcher = createHelper(*Pad.getFunction(), B.getPtrTy(), "mvx.match",
                           B.getInt32Ty());
    Matcher->addFnAttr(attr::Host);
    Matcher->setPersonalityFn(Pad.getFunction()->getPersonalityFn());
    auto *Lost = BasicBlock::Create(C, "lost", Matcher);
    auto *Caught = BasicBlock::Create(C, "caught", Matcher);
    B.SetInsertPoint(&Matcher->getEntryBlock());
    B.CreateInvoke(
        Pad.getModule()->getOrInsertFunction("_Unwind_Resume_or_Rethrow",
                                             B.getInt32Ty(), B.getPtrTy()),
        Lost, Caught, Matcher->getArg(0));
    B.SetInsertPoint(Lost);
    B.CreateRet(B.getInt32(0));

    B.SetInsertPoint(Caught);
    auto *Copy = cast<LandingPadInst>(B.Insert(Pad.clone()));
    Copy->setDebugLoc({});
    Copy->addClause(ConstantPointerNull::get(B.getPtrTy()));
    Value *Native = B.CreateExtractValue(Copy, 1);
    Value *Selector =
        B.CreateSExt(B.CreateICmpSLT(Native, B.getInt32(0)), B.getInt32Ty());
    for (Value *Clause : Clauses)
      if (Clause->getType()->isPointerTy())
        Selector = B.CreateSelect(
            B.CreateICmpEQ(Native, B.CreateIntrinsic(Intrinsic::eh_typeid_for,
                                                     B.getPtrTy(), Clause)),
            selectorOf(Clause), Selector);
    B.CreateRet(Selector);
    return Matcher;
  }

  FunctionSet Unwinding;
  DenseMap<Value *, unsigned> Selectors;
  std::map<std::vector<Value *>, Function *> Matchers;
};

} // namespace

PreservedAnalyses UnwindPass::run(llvm::Module &M,
                                  ModuleAnalysisManager & /*AM*/) {
  // Without landing pads there is nothing to run on the way out, and the
  // variant's runtime leaves the gate directly.
  bool HasPads = any_of(members(M), [](Function *F) {
    return any_of(*F, [](BasicBlock &Block) { return Block.isLandingPad(); });
  });
  createImageConstant(
      M, "__mvx_has_landing_pads",
      ConstantInt::get(Type::getInt8Ty(M.getContext()), HasPads));
  Lowering Lower(M);
  for (Function *F : members(M)) {
    if (HasPads) {
      F->removeFnAttr(Attribute::NoReturn);
      Lower.run(*F);
    }
    F->setPersonalityFn(nullptr);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
