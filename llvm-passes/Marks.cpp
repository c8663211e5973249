// Makes host code keep the marks that say which words are code pointers, and
// refuse to call the tainted ones. docs/code-pointers.md has the rules.

#include "llvm-passes/MarksCalls.h"
#include "llvm-passes/MarksFlow.h"
#include "llvm-passes/MarksLocals.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace mvx;
using namespace mvx::marks;

namespace {

class FunctionMarker : public InstVisitor<FunctionMarker> {
public:
  FunctionMarker(Function &F, FunctionAnalysisManager &Analyses)
      : F(F), DL(F.getDataLayout()),
        Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)), Emit(F),
        Trace(F, Dominators, Analyses.getResult<TargetLibraryAnalysis>(F)),
        Words(Emit, Trace, Analyses.getResult<AAManager>(F)) {}

  bool run();

  void visitStoreInst(StoreInst &Store) {
    Words.store(Store, Store.getValueOperand(), Store.getPointerOperand(),
                Store.isAtomic() ? origin::Atomic : 0);
  }
  void visitAtomicRMWInst(AtomicRMWInst &Update) {
    if (Update.getOperation() == AtomicRMWInst::Xchg)
      Words.store(Update, Update.getValOperand(), Update.getPointerOperand(),
                  origin::Atomic);
  }
  void visitAtomicCmpXchgInst(AtomicCmpXchgInst &Exchange) {
    Words.store(Exchange, Exchange.getNewValOperand(),
                Exchange.getPointerOperand(), origin::Atomic | origin::MayFail);
  }
  void visitReturnInst(ReturnInst &Return);
  void visitIntrinsicInst(IntrinsicInst &Call);
  void visitCallBase(CallBase &Call);

private:
  void receiveByValue(Argument &Parameter);
  void passByValue(CallBase &Call, unsigned Index);
  void passVariadic(CallBase &Call, Value *Argument);
  void receiveVariadic(VAStartInst &Start);
  SmallVector<Field> byValueFields(Type *Ty) const;

  Function &F;
  const DataLayout &DL;
  const DominatorTree &Dominators;
  Runtime Emit;
  Tracer Trace;
  Flow Words;
};

} // namespace

void FunctionMarker::visitReturnInst(ReturnInst &Return) {
  Value *Result = Return.getReturnValue();
  if (!Result || Return.getParent()->getTerminatingMustTailCall())
    return;
  Words.expose(Return, Result);
  if (F.hasFnAttribute(attr::PassesCode))
    Words.refuseTainted(Return, Result, /*OnlyCode=*/true);
}

void FunctionMarker::visitIntrinsicInst(IntrinsicInst &Call) {
  if (Call.getIntrinsicID() == Intrinsic::masked_store ||
      Call.getIntrinsicID() == Intrinsic::masked_scatter)
    Words.store(Call, Call.getArgOperand(0), Call.getArgOperand(1), 0,
                Call.getArgOperand(3));
  if (auto *Start = dyn_cast<VAStartInst>(&Call))
    receiveVariadic(*Start);
}

void FunctionMarker::visitCallBase(CallBase &Call) {
  if (Call.isIndirectCall())
    Words.refuseTainted(Call, Call.getCalledOperand(), /*OnlyCode=*/false);
  bool PassesCode = Call.hasFnAttr(attr::PassesCode);
  bool Exposes = !Trace.isLibraryCall(Call);
  for (auto [Index, Argument] : enumerate(Call.args())) {
    if (Call.isByValArgument(Index)) {
      passByValue(Call, Index);
      continue;
    }
    if (PassesCode)
      Words.refuseTainted(Call, Argument, /*OnlyCode=*/true);
    // What is passed to printf is not coming back.
    if (Exposes && Index < Call.getFunctionType()->getNumParams())
      Words.expose(Call, Argument);
    else if (Exposes && Argument->getType()->isPointerTy())
      passVariadic(Call, Argument);
  }
}

/// Integers matter in unions and member pointers, not in large arrays.
SmallVector<Field> FunctionMarker::byValueFields(Type *Ty) const {
  constexpr unsigned MaxIntegerFields = 32;
  SmallVector<Field> Fields = fieldsOf(Ty, DL);
  if (Fields.size() > MaxIntegerFields)
    erase_if(Fields, [](Field Each) { return !Each.IsPointer; });
  return Fields;
}

/// The copy is made by the back end, without its marks. The callee vouches for
/// it afresh, so this is the last place where a taint can be seen.
void FunctionMarker::passByValue(CallBase &Call, unsigned Index) {
  Emit.SetInsertPoint(&Call);
  for (Field Place : byValueFields(Call.getParamByValType(Index))) {
    Value *Slot = slotOf(Emit, Call.getArgOperand(Index), Place.Offset);
    Value *Condition = Place.IsPointer ? Emit.isRaised(alert::Tainted)
                                       : Emit.mayHoldCode(Slot);
    Emit.rarely(Condition, [&] {
      Value *Held = Emit.CreateAlignedLoad(Emit.getInt64Ty(), Slot, Align(1));
      if (Place.IsPointer) {
        Emit.call("check", {Slot, Held, /*OnlyCode=*/Emit.getInt32(1)});
        return nullptr;
      }
      Value *Origin =
          Emit.call("origin", {Slot, Held, Emit.getInt32(origin::Data)},
                    Emit.getInt32Ty());
      Emit.call("expose", {Held, Origin});
      return nullptr;
    });
  }
}

void FunctionMarker::receiveByValue(Argument &Parameter) {
  Type *Ty = Parameter.getParamByValType();
  if (escapes(Parameter))
    Emit.call("clear", {&Parameter, Emit.getInt64(DL.getTypeAllocSize(Ty))});
  for (Field Place : byValueFields(Ty)) {
    Value *Slot = slotOf(Emit, &Parameter, Place.Offset);
    Emit.rarely(Emit.mayHoldCode(Slot), [&] {
      Value *Held = Emit.CreateAlignedLoad(Emit.getInt64Ty(), Slot, Align(1));
      Emit.call("store", {Slot, Held,
                          Emit.getInt32(Place.IsPointer ? origin::Pointer
                                                        : origin::Integer)});
      return nullptr;
    });
  }
}

void FunctionMarker::passVariadic(CallBase &Call, Value *Argument) {
  if (!Trace.sourcesOf(Trace.root({Argument}), Call).anyPointer())
    return;
  Emit.SetInsertPoint(&Call);
  Value *Passed = extractWord(Emit, {Argument});
  Emit.rarely(Emit.mayBeCode(Passed), [&] {
    Emit.call("pass_variadic", Passed);
    return nullptr;
  });
}

void FunctionMarker::receiveVariadic(VAStartInst &Start) {
  if (F.getCallingConv() == CallingConv::Win64)
    return;
  bool IsGate = F.hasFnAttribute(attr::Gate);
  Emit.SetInsertPoint(Start.getNextNode());
  Emit.rarely(IsGate ? Emit.getTrue() : Emit.isRaised(alert::Variadic), [&] {
    Emit.call("receive_variadic", {Start.getArgList(), Emit.getInt32(IsGate)});
    return nullptr;
  });
}

bool FunctionMarker::run() {
  SmallVector<Instruction *> Original;
  for (BasicBlock &Block : F)
    if (Dominators.isReachableFromEntry(&Block))
      for (Instruction &Each : Block)
        if (!Each.hasMetadata(LLVMContext::MD_nosanitize))
          Original.push_back(&Each);

  // These come first, since what follows makes every object seem to escape.
  Instruction *Start = &*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  clearLocals(F, Dominators, Emit);
  Emit.SetInsertPoint(Start);
  for (Argument &Parameter : F.args())
    if (Parameter.hasByValAttr() && !Parameter.use_empty())
      receiveByValue(Parameter);

  for (Instruction *Each : Original)
    visit(*Each);
  // These come last, since they can add blocks.
  TableCalls Calls(Emit);
  for (Instruction *Each : Original)
    if (auto *Call = dyn_cast<CallBase>(Each))
      Calls.visit(*Call);
  return Emit.finish();
}

/// Lists the functions whose addresses \p Global holds as integers, in a
/// section that the linker keeps exactly if it keeps \p Global.
static GlobalVariable *listExposed(GlobalVariable &Global) {
  if (Global.isDeclarationForLinker() ||
      Global.getName().starts_with("llvm.") ||
      !Global.getInitializer()->needsRelocation())
    return nullptr;
  const DataLayout &DL = Global.getDataLayout();
  SmallVector<Constant *> Functions;
  for (Field Place : fieldsOf(Global.getValueType(), DL)) {
    Constant *Held = constantWord(*Global.getInitializer(), Place.Offset, DL);
    if (!Place.IsPointer && namesFunction(*Held))
      Functions.push_back(Held);
  }
  if (Functions.empty())
    return nullptr;

  auto *Ty = ArrayType::get(Functions.front()->getType(), Functions.size());
  auto *List =
      new GlobalVariable(*Global.getParent(), Ty, /*isConstant=*/false,
                         GlobalValue::PrivateLinkage,
                         ConstantArray::get(Ty, Functions), "mvx.exposed");
  List->setSection(ExposedSection);
  List->setAlignment(Align(WordSize));
  List->setComdat(Global.getComdat());
  List->setMetadata(
      LLVMContext::MD_associated,
      MDNode::get(Global.getContext(), ValueAsMetadata::get(&Global)));
  return List;
}

PreservedAnalyses MarksPass::run(Module &M, ModuleAnalysisManager &AM) {
  // Bitcode that was written out can be compiled again.
  constexpr StringLiteral DoneFlag = "mvx.marks";
  if (M.getModuleFlag(DoneFlag) ||
      M.getDataLayout().getPointerSize() != WordSize)
    return PreservedAnalyses::all();
  M.addModuleFlag(Module::Max, DoneFlag, 1);

  SmallVector<GlobalValue *> Lists;
  for (GlobalVariable *Global : to_vector(make_pointer_range(M.globals())))
    if (GlobalVariable *List = listExposed(*Global))
      Lists.push_back(List);
  if (!Lists.empty())
    appendToCompilerUsed(M, Lists);

  auto &Analyses =
      AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (Function &F : M) {
    if (F.isDeclaration() || F.hasFnAttribute(Attribute::Naked) ||
        !FunctionMarker(F, Analyses).run())
      continue;
    // Link-time optimisation would still believe what was inferred.
    F.removeFnAttr(Attribute::Memory);
    Analyses.invalidate(F, PreservedAnalyses::none());
  }
  return PreservedAnalyses::none();
}
