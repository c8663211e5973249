// Hands to the host whatever a variant cannot do itself: calls of code outside
// the compartment, inline assembly, and atomic and volatile accesses.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm-passes/Sites.h"
#include "llvm-passes/Words.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx {
namespace {

/// Whether the code generator would turn this into a call of libm.
bool needsMathLibrary(const IntrinsicInst &Call) {
  StringRef Name = Intrinsic::getBaseName(Call.getIntrinsicID());
  Name.consume_front("llvm.");
  Name.consume_front("experimental.constrained.");
  if (Call.arg_empty())
    return false;
  Type *Operand = Call.getArgOperand(0)->getType()->getScalarType();
  bool Native = Operand->isFloatTy() || Operand->isDoubleTy();
  auto Has = [&](StringRef Feature) {
    return Native && Call.getFunction()
                         ->getFnAttribute("target-features")
                         .getValueAsString()
                         .contains(Feature);
  };
  auto IsOneOf = [&](std::initializer_list<StringRef> Names) {
    return is_contained(Names, Name);
  };
  if (IsOneOf({"ceil", "floor", "nearbyint", "rint", "roundeven", "trunc"}))
    return !Has("+sse4.1");
  if (Name == "fma")
    return !Has("+fma");
  if (IsOneOf({"maxnum", "minnum", "sqrt"}))
    return !Native || isa<ConstrainedFPIntrinsic>(Call);
  return IsOneOf({"acos",    "asin",  "atan",  "cos",   "cosh",  "exp",
                  "exp10",   "exp2",  "frem",  "frexp", "ldexp", "llrint",
                  "llround", "log",   "log10", "log2",  "lrint", "lround",
                  "pow",     "round", "sin",   "sinh",  "tan",   "tanh"});
}

/// Whether no other thread, handler or function can see this local.
bool isUnshared(const Value *Pointer) {
  const Value *Object = getUnderlyingObject(Pointer);
  if (!isa<AllocaInst>(Object))
    return false;
  // Capture tracking counts a volatile access as a capture.
  struct Tracker : CaptureTracker {
    bool Shared = false;
    void tooManyUses() override { Shared = true; }
    bool captured(const Use *Each) override {
      return Shared =
                 getLoadStorePointerOperand(Each->getUser()) != Each->get() ||
                 (isa<StoreInst>(Each->getUser()) && Each->getOperandNo() == 0);
    }
  } Uses;
  PointerMayBeCaptured(Object, &Uses);
  return !Uses.Shared;
}

class Lowering {
public:
  void lower(Instruction &I) {
    if (auto *Builtin = dyn_cast<IntrinsicInst>(&I))
      lowerIntrinsic(*Builtin);
    else if (isa<CallBrInst>(I))
      refuse(I, "'asm goto'");
    else if (auto *Call = dyn_cast<CallInst>(&I))
      lowerCall(*Call);
    else if (isa<LoadInst, StoreInst>(I))
      lowerAccess(I);
    else if (isa<AtomicRMWInst>(I))
      operate(I, SiteKind::Exchange, OpaqueRow);
    else if (isa<AtomicCmpXchgInst>(I))
      operate(I, SiteKind::CompareExchange, OpaqueRow);
    else if (isa<FenceInst>(I))
      operate(I, SiteKind::Operation, OpaqueRow);
    else if (I.getOpcode() == Instruction::FRem)
      operate(I, SiteKind::Operation, ForwardedRow);
    else if (isa<VAArgInst>(I))
      refuse(I, "the va_arg instruction of another calling convention");
  }

  SiteTable Sites;

private:
  /// Replaces \p I by a request. \p Target is null for an operation.
  void request(Instruction &I, SiteKind Kind, Value *Row, Value *Target) {
    SiteTable::Entry Site = Sites.add(I, Kind);
    if (!checkWordLimit(Site.Words, *I.getFunction(), I.getDebugLoc()))
      return;
    IRBuilder<> B(&I);
    Value *Words = allocateWords(*I.getFunction(), Site.Words);
    storeWords(B, Words, Site.Operands);
    SmallVector<Value *> Arguments{B.getInt32(Site.Index), Row, Words,
                                   B.getInt32(Site.Words.ArgumentWords)};
    if (Target)
      Arguments.insert(Arguments.begin() + 2, Target);

    auto *Known = dyn_cast<ConstantInt>(Row);
    if (Known && callOut(Known->getZExtValue()).Does == Role::SetsJump) {
      CallInst *Jump = callRuntime(B, "__mvx_setjump", Arguments, I.getType());
      Jump->setCanReturnTwice();
      I.replaceAllUsesWith(Jump);
    } else {
      callRuntime(B, Target ? "__mvx_call" : "__mvx_operate", Arguments)
          ->setCannotMerge();
      if (!I.use_empty())
        I.replaceAllUsesWith(loadWords(B, Words, I.getType())[0]);
    }
    I.eraseFromParent();
  }

  static Constant *rowNumber(Instruction &I, u16 Row) {
    return ConstantInt::get(Type::getInt32Ty(I.getContext()), Row);
  }

  void operate(Instruction &I, SiteKind Kind, u16 Row) {
    request(I, Kind, rowNumber(I, Row), nullptr);
  }

  void lowerIntrinsic(IntrinsicInst &Call) {
    switch (Call.getIntrinsicID()) {
    case Intrinsic::frameaddress:
    case Intrinsic::stackrestore:
    case Intrinsic::stacksave:
    case Intrinsic::vastart:
      return; // These belong to the data stack.
    case Intrinsic::thread_pointer:
    case Intrinsic::threadlocal_address:
      return operate(Call, SiteKind::Operation, ForwardedRow);
    default:
      break;
    }
    if (needsMathLibrary(Call))
      operate(Call, SiteKind::Operation, ForwardedRow);
    else if (!isa<ConstrainedFPIntrinsic>(Call) &&
             !Call.getCalledFunction()->doesNotAccessMemory())
      operate(Call, SiteKind::Operation, OpaqueRow);
  }

  void lowerAccess(Instruction &I) {
    Value *Pointer = getLoadStorePointerOperand(&I);
    unsigned Space = Pointer->getType()->getPointerAddressSpace();
    if (Space == SegmentAddressSpace && I.hasMetadata(md::Private))
      return;
    if (Space != 0)
      return refuse(I, "an access through a segment register");
    if (!I.isAtomic() && (!I.isVolatile() || isUnshared(Pointer)))
      return;
    if (isa<StoreInst>(I))
      return operate(I, SiteKind::Store, OpaqueRow);
    if (I.isAtomic())
      return operate(I, SiteKind::Load, OpaqueRow);
    // Read through the window, part of a code pointer still differs.
    IRBuilder<> B(&I);
    callRuntime(
        B, "__mvx_refresh",
        {Pointer, B.getInt64(I.getDataLayout().getTypeStoreSize(I.getType()))});
  }

  void lowerAssembly(CallInst &Call) {
    auto *Assembly = cast<InlineAsm>(Call.getCalledOperand());
    if (!StringRef(Assembly->getAsmString()).trim().empty())
      return operate(Call, SiteKind::Operation, OpaqueRow);
    // With no instructions, it only holds the compiler back.
    if (StringRef(Assembly->getConstraintString()).contains("~{memory}")) {
      IRBuilder<> B(&Call);
      callRuntime(B, "__mvx_commit");
    }
  }

  void lowerCall(CallInst &Call) {
    if (Call.isInlineAsm())
      return lowerAssembly(Call);
    Function *Callee = calleeOf(Call);
    if (!Callee)
      return lowerIndirectCall(Call);
    if (!isHostFunction(*Callee))
      return;
    // A child that borrowed the variants' stacks would ruin them.
    if (Callee->getName() == "vfork")
      Callee = cast<Function>(
          Call.getModule()
              ->getOrInsertFunction("fork", Call.getFunctionType())
              .getCallee());
    else if (Call.canReturnTwice() &&
             callOut(rowOf(*Callee)).Does != Role::SetsJump)
      return refuse(Call, "a call of '" + Callee->getName() +
                              "', which returns twice,");
    request(Call, SiteKind::Call, rowNumber(Call, rowOf(*Callee)), Callee);
  }

  /// The target is this variant's copy of a member, or else a call-out.
  void lowerIndirectCall(CallInst &Call) {
    IRBuilder<> B(&Call);
    Value *Target = Call.getCalledOperand();
    Value *Routed = callRuntime(B, "__mvx_route", Target,
                                StructType::get(B.getPtrTy(), B.getInt64Ty()));
    Value *Copy = B.CreateExtractValue(Routed, 0);
    Value *Row = B.CreateTrunc(B.CreateExtractValue(Routed, 1), B.getInt32Ty());
    Instruction *Inside = nullptr;
    Instruction *Outside = nullptr;
    SplitBlockAndInsertIfThenElse(B.CreateIsNotNull(Copy), &Call, &Inside,
                                  &Outside);

    auto *Internal = cast<CallInst>(Call.clone());
    Internal->insertBefore(Inside);
    Internal->setCalledOperand(Copy);
    if (Call.isMustTailCall()) {
      // The return must follow at once.
      Instruction *Return = Call.getParent()->getTerminator()->clone();
      Return->replaceUsesOfWith(&Call, Internal);
      ReplaceInstWithInst(Inside, Return);
      Call.setTailCallKind(CallInst::TCK_None);
    } else if (!Call.use_empty()) {
      B.SetInsertPoint(&Call);
      PHINode *Result = B.CreatePHI(Call.getType(), 2);
      Call.replaceAllUsesWith(Result);
      Result->addIncoming(Internal, Internal->getParent());
      Result->addIncoming(&Call, Outside->getParent());
    }
    Call.moveBefore(Outside);
    request(Call, SiteKind::IndirectCall, Row, Target);
  }
};

} // namespace

PreservedAnalyses CallOutsPass::run(llvm::Module &M,
                                    ModuleAnalysisManager & /*AM*/) {
  Lowering Lower;
  for (Function *F : members(M))
    for (Instruction *I : instructionsOf(*F))
      Lower.lower(*I);
  Lower.Sites.emit(M);
  return PreservedAnalyses::none();
}

} // namespace mvx
