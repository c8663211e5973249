// Gives the compartment one meaning on every input. Promises such as `nsw`,
// `inbounds` and `unreachable` fail exactly when the input is bad, and each
// variant's code generator could then do something else.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace mvx {

static AttributeList withoutPromises(LLVMContext &C, AttributeList List) {
  AttributeMask Promises = AttributeFuncs::getUBImplyingAttributes();
  for (auto Kind :
       {Attribute::NonNull, Attribute::NoAlias, Attribute::Range,
        Attribute::NoFPClass, Attribute::MustProgress, Attribute::WillReturn,
        Attribute::Speculatable, Attribute::Returned})
    Promises.addAttribute(Kind);
  for (unsigned Index : List.indexes()) {
    // On a byval parameter, the alignment is part of the calling convention.
    if (!List.hasAttributeAtIndex(Index, Attribute::ByVal))
      List = List.removeAttributeAtIndex(C, Index, Attribute::Alignment);
    List = List.removeAttributesAtIndex(C, Index, Promises);
  }
  return List;
}

static Constant *withoutUndef(Constant *Value) {
  if (isa<UndefValue>(Value))
    return Constant::getNullValue(Value->getType());
  if (!isa<ConstantAggregate>(Value))
    return Value;
  SmallVector<Constant *> Parts;
  for (Use &Part : Value->operands())
    Parts.push_back(withoutUndef(cast<Constant>(Part)));
  if (auto *Struct = dyn_cast<StructType>(Value->getType()))
    return ConstantStruct::get(Struct, Parts);
  if (auto *Array = dyn_cast<ArrayType>(Value->getType()))
    return ConstantArray::get(Array, Parts);
  return ConstantVector::get(Parts);
}

static void dropPromises(Instruction &I) {
  I.dropPoisonGeneratingFlags();
  I.dropUnknownNonDebugMetadata({LLVMContext::MD_prof,
                                 I.getContext().getMDKindID(md::Normal),
                                 I.getContext().getMDKindID(md::Private)});
  for (Use &Operand : I.operands())
    if (auto *Value = dyn_cast<Constant>(Operand))
      Operand.set(withoutUndef(Value));
  if (auto *Call = dyn_cast<CallBase>(&I))
    Call->setAttributes(withoutPromises(I.getContext(), Call->getAttributes()));
  if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I))
    Shuffle->setShuffleMask(map_to_vector(
        Shuffle->getShuffleMask(), [](int Lane) { return std::max(Lane, 0); }));
}

/// Takes the amount modulo the width, as the processor does.
static void defineShift(BinaryOperator &Shift) {
  Value *Amount = Shift.getOperand(1);
  unsigned Width = Amount->getType()->getScalarSizeInBits();
  if (computeKnownBits(Amount, Shift.getDataLayout()).getMaxValue().ult(Width))
    return;
  IRBuilder<> B(&Shift);
  Shift.setOperand(
      1,
      isPowerOf2_32(Width)
          ? B.CreateAnd(Amount, Width - 1)
          : B.CreateURem(Amount, ConstantInt::get(Amount->getType(), Width)));
}

static void defineDivision(BinaryOperator &Division) {
  IRBuilder<> B(&Division);
  Type *T = Division.getType();
  Value *Divisor = Division.getOperand(1);
  Value *Bad = B.CreateIsNull(Divisor);
  if (Division.getOpcode() == Instruction::SDiv ||
      Division.getOpcode() == Instruction::SRem) {
    Value *MinusOne = B.CreateICmpEQ(Divisor, Constant::getAllOnesValue(T));
    APInt Least = APInt::getSignedMinValue(T->getScalarSizeInBits());
    if (!isa<Constant>(MinusOne) || !cast<Constant>(MinusOne)->isNullValue())
      Bad = B.CreateOr(
          Bad,
          B.CreateAnd(MinusOne, B.CreateICmpEQ(Division.getOperand(0),
                                               ConstantInt::get(T, Least))));
  }
  if (auto *Known = dyn_cast<Constant>(Bad); Known && Known->isNullValue())
    return;
  emitFaultIf(B, T->isVectorTy() ? B.CreateOrReduce(Bad) : Bad,
              FaultKind::Division);
}

/// A value out of range gives what the instruction gives, not poison.
static void defineConversion(CastInst &Cast) {
  IRBuilder<> B(Cast.getNextNode());
  Instruction *Frozen = B.Insert(new FreezeInst(&Cast));
  Cast.replaceUsesWithIf(Frozen,
                         [&](Use &Each) { return Each.getUser() != Frozen; });
}

static void defineIntrinsic(IntrinsicInst &Call) {
  IRBuilder<> B(&Call);
  switch (Call.getIntrinsicID()) {
  case Intrinsic::abs:
  case Intrinsic::ctlz:
  case Intrinsic::cttz:
    Call.setArgOperand(1, B.getFalse());
    break;
  case Intrinsic::trap:
  case Intrinsic::debugtrap:
  case Intrinsic::ubsantrap:
    emitFault(B, FaultKind::Trap);
    [[fallthrough]];
  case Intrinsic::assume:
  case Intrinsic::experimental_noalias_scope_decl:
  case Intrinsic::lifetime_start:
  case Intrinsic::lifetime_end:
    Call.eraseFromParent();
    break;
  default:
    break;
  }
}

static void defineUnreachable(UnreachableInst &End) {
  auto *Last = dyn_cast_or_null<CallInst>(End.getPrevNode());
  if (Last && calleeOf(*Last) && calleeOf(*Last)->getName() == "__mvx_fault")
    return;
  IRBuilder<> B(&End);
  emitFault(B, FaultKind::Trap);
}

static void define(Instruction &I) {
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return defineIntrinsic(*Call);
  if (auto *End = dyn_cast<UnreachableInst>(&I))
    return defineUnreachable(*End);
  if (I.isShift())
    return defineShift(cast<BinaryOperator>(I));
  bool Converts = isa<FPToSIInst, FPToUIInst>(I);
  if ((!I.isIntDivRem() && !Converts) || I.hasMetadata(md::Normal))
    return;
  I.setMetadata(md::Normal, MDNode::get(I.getContext(), {}));
  if (Converts)
    defineConversion(cast<CastInst>(I));
  else
    defineDivision(cast<BinaryOperator>(I));
}

/// At -O0 every variable is in memory, where each use would need a check.
static void promoteVariables(Function &F) {
  // After a longjmp, such code expects its variables' latest values.
  if (F.callsFunctionThatReturnsTwice())
    return;
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Variable = dyn_cast<AllocaInst>(&I))
      if (isAllocaPromotable(Variable))
        Variables.push_back(Variable);
  DominatorTree Tree(F);
  PromoteMemToReg(Variables, Tree);
}

PreservedAnalyses NormalisePass::run(llvm::Module &M,
                                     ModuleAnalysisManager & /*AM*/) {
  for (Function &F : M)
    if (!F.isIntrinsic())
      F.setAttributes(withoutPromises(M.getContext(), F.getAttributes()));
  for (Function *F : members(M)) {
    F->addFnAttr(Attribute::NullPointerIsValid);
    promoteVariables(*F);
    SmallVector<Instruction *> Instructions = instructionsOf(*F);
    for (Instruction *I : Instructions)
      dropPromises(*I);
    for (Instruction *I : Instructions)
      define(*I);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
