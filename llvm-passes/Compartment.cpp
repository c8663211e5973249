// Helpers of the link-time passes.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx {

SmallVector<Function *> members(llvm::Module &M) {
  SmallVector<Function *> Members;
  for (Function &F : M)
    if (!F.isDeclaration() && !F.hasFnAttribute(attr::Host))
      Members.push_back(&F);
  return Members;
}

SmallVector<Instruction *> instructionsOf(Function &F) {
  return to_vector_of<Instruction *>(make_pointer_range(instructions(F)));
}

Instruction *placeOf(const Use &Each) {
  if (auto *Phi = dyn_cast<PHINode>(Each.getUser()))
    return Phi->getIncomingBlock(Each)->getTerminator();
  return cast<Instruction>(Each.getUser());
}

void replaceUse(Use &Each, Value *New) {
  if (auto *Phi = dyn_cast<PHINode>(Each.getUser()))
    Phi->setIncomingValueForBlock(Phi->getIncomingBlock(Each), New);
  else
    Each.set(New);
}

Function *calleeOf(const CallBase &Call) {
  return dyn_cast<Function>(Call.getCalledOperand());
}

bool isHostFunction(const Function &F) {
  return F.hasFnAttribute(attr::Host) ||
         (F.isDeclaration() && !F.isIntrinsic() &&
          (!F.getName().starts_with(symbol::RuntimePrefix) ||
           rowOf(F) != OpaqueRow));
}

bool belongsToImage(const GlobalValue *Symbol) {
  if (const auto *F = dyn_cast<Function>(Symbol))
    return !F->isDeclaration() && !F->hasFnAttribute(attr::Host);
  const auto *Variable = dyn_cast<GlobalVariable>(Symbol);
  return Variable && Variable->hasAttribute(attr::Image);
}

u16 rowOf(const Function &F) {
  u16 Row = rowNamed(GlobalValue::dropLLVMManglingEscape(F.getName()));
  // A trusted function is the program's own, whatever its name.
  return F.hasFnAttribute(attr::Trusted) &&
                 callOut(Row).Class != CallClass::Opaque
             ? OpaqueRow
             : Row;
}

Function &localFunction(llvm::Module &M, u16 Row) {
  std::string Name = (symbol::LocalPrefix + RowNames[Row]).str();
  if (Function *Known = M.getFunction(Name))
    return *Known;
  // Each call has a type of its own.
  return *cast<Function>(
      declareRuntime(M, Name, Type::getVoidTy(M.getContext()), {}).getCallee());
}

FunctionSet membersReaching(llvm::Module &M,
                            function_ref<bool(const Instruction &)> Matches) {
  SmallVector<const Function *> Work;
  for (const Function *F : members(M))
    if (any_of(instructions(*F), Matches))
      Work.push_back(F);
  FunctionSet Found(Work.begin(), Work.end());
  while (!Work.empty())
    for (const User *Each : Work.pop_back_val()->users())
      if (const auto *Call = dyn_cast<CallBase>(Each))
        if (Found.insert(Call->getFunction()).second)
          Work.push_back(Call->getFunction());
  return Found;
}

SetVector<Function *> membersReachedFrom(ArrayRef<Function *> Roots) {
  SetVector<Function *> Found(Roots.begin(), Roots.end());
  bool Indirect = false;
  for (size_t Next = 0; Next < Found.size(); ++Next)
    for (Instruction &I : instructions(*Found[Next])) {
      auto *Call = dyn_cast<CallBase>(&I);
      Function *Callee = Call ? calleeOf(*Call) : nullptr;
      if (Callee && !Callee->isDeclaration() && !isHostFunction(*Callee))
        Found.insert(Callee);
      if (Call && Call->isIndirectCall() && !std::exchange(Indirect, true))
        for (Function *F : members(*I.getModule()))
          if (F->hasFnAttribute(attr::AddressTaken))
            Found.insert(F);
    }
  return Found;
}

SmallVector<Function *> recoveringGates(llvm::Module &M) {
  SmallVector<Function *> Gates = members(M);
  erase_if(Gates,
           [](Function *F) { return !F->hasFnAttribute(attr::Recover); });
  return Gates;
}

Value *inSegment(IRBuilderBase &B, Value *Offset) {
  return B.CreateIntToPtr(Offset, B.getPtrTy(SegmentAddressSpace));
}

LoadInst *loadField(IRBuilderBase &B, u64 Offset) {
  LoadInst *Load =
      B.CreateLoad(B.getInt64Ty(), inSegment(B, B.getInt64(Offset)));
  Load->setMetadata(md::Private, MDNode::get(B.getContext(), {}));
  return Load;
}

Value *loadKey(IRBuilderBase &B, u64 Index) {
  LoadInst *Key =
      loadField(B, sizeof(Segment) + offsetof(Tables, Keys) + Index * WordSize);
  Key->setMetadata(LLVMContext::MD_invariant_load,
                   MDNode::get(B.getContext(), {}));
  return Key;
}

void storeField(IRBuilderBase &B, u64 Offset, Value *Word) {
  B.CreateStore(Word, inSegment(B, B.getInt64(Offset)))
      ->setMetadata(md::Private, MDNode::get(B.getContext(), {}));
}

CallInst *callRuntime(IRBuilderBase &B, StringRef Name,
                      ArrayRef<Value *> Arguments, Type *Result) {
  auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
  return B.CreateCall(declareRuntime(*B.GetInsertBlock()->getModule(), Name,
                                     Result ? Result : B.getVoidTy(), Types),
                      Arguments);
}

void callSparing(IRBuilderBase &B, StringRef Name,
                 ArrayRef<Value *> Arguments) {
  CallInst *Call = callRuntime(B, Name, Arguments);
  Call->setCallingConv(CallingConv::PreserveMost);
  calleeOf(*Call)->setCallingConv(CallingConv::PreserveMost);
}

void gatherFixedLocals(Function &F) {
  BasicBlock &Entry = F.getEntryBlock();
  Instruction *Start = &*Entry.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &I :
       make_early_inc_range(make_range(Start->getIterator(), Entry.end())))
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && Local->isStaticAlloca())
      I.moveBefore(Start);
}

Instruction *rarely(IRBuilderBase &B, Value *Condition, bool Returns) {
  Instruction *Next = &*B.GetInsertPoint();
  DebugLoc Place = B.getCurrentDebugLocation();
  Instruction *End = SplitBlockAndInsertIfThen(
      Condition, Next, /*Unreachable=*/!Returns,
      MDBuilder(B.getContext()).createUnlikelyBranchWeights());
  End->setDebugLoc(Place);
  B.SetInsertPoint(Next);
  B.SetCurrentDebugLocation(Place);
  return End;
}

void emitFault(IRBuilderBase &B, FaultKind Kind) {
  CallInst *Call =
      callRuntime(B, "__mvx_fault", B.getInt32(static_cast<u32>(Kind)));
  Call->setDoesNotReturn();
  // Merged calls would lose the line that the report names.
  Call->setCannotMerge();
}

void emitFaultIf(IRBuilderBase &B, Value *Condition, FaultKind Kind) {
  IRBuilder<> Cold(rarely(B, Condition, /*Returns=*/false));
  emitFault(Cold, Kind);
}

void emitEmptyReturn(IRBuilderBase &B) {
  Type *Result = B.getCurrentFunctionReturnType();
  if (Result->isVoidTy())
    B.CreateRetVoid();
  else
    B.CreateRet(Constant::getNullValue(Result));
}

GlobalVariable *createWordTable(llvm::Module &M, const Twine &Name,
                                ArrayRef<Constant *> Words) {
  Constant *Contents = ConstantStruct::getAnon(M.getContext(), Words);
  auto *Table =
      new GlobalVariable(M, Contents->getType(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage, Contents, Name);
  Table->setVisibility(GlobalValue::HiddenVisibility);
  Table->setAlignment(Align(WordSize));
  return Table;
}

GlobalVariable *createImageConstant(llvm::Module &M, StringRef Name,
                                    Constant *Contents) {
  auto *Variable =
      new GlobalVariable(M, Contents->getType(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage, Contents, Name);
  Variable->setVisibility(GlobalValue::HiddenVisibility);
  Variable->addAttribute(attr::Image);
  return Variable;
}

void refuse(const Instruction &Place, const Twine &Construct) {
  Place.getContext().diagnose(DiagnosticInfoUnsupported(
      *Place.getFunction(),
      Construct + " cannot run in a compartment; move it into a function that "
                  "is marked mvx_trusted",
      Place.getDebugLoc()));
}

} // namespace mvx
