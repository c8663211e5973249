// Moves all that a member keeps in addressable stack memory to the data stack,
// which lies in the partition and is laid out alike in every variant: locals,
// by-value arguments and variadic arguments. The machine's stack keeps return
// addresses and spills, which no pointer can reach.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Frames.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {
namespace {

constexpr u64 VariadicField = offsetof(Segment, VariadicList);

AllocaInst *addLocal(Function &F, Type *T, Align Alignment) {
  IRBuilder<> B(&*F.getEntryBlock().getFirstInsertionPt());
  AllocaInst *Local = B.CreateAlloca(T);
  Local->setAlignment(Alignment);
  return Local;
}

void emitCopy(IRBuilder<> &B, Value *To, Value *From, Type *T) {
  u64 Size = B.GetInsertBlock()->getDataLayout().getTypeAllocSize(T);
  lowerMemoryIntrinsic(
      *cast<MemIntrinsic>(B.CreateMemMove(To, Align(1), From, Align(1), Size)));
}

/// Builds the va_list that the callee's va_start copies. It says that the
/// registers are used up, so every argument is read from memory.
void passVariadicArguments(CallInst &Call) {
  const DataLayout &Layout = Call.getDataLayout();
  Function &F = *Call.getFunction();
  IRBuilder<> B(&Call);
  unsigned Named = Call.getFunctionType()->getNumParams();
  auto TypeOf = [&](unsigned N) {
    return Call.isByValArgument(N) ? Call.getParamByValType(N)
                                   : Call.getArgOperand(N)->getType();
  };

  SmallVector<u64> Offsets;
  u64 Size = 0;
  Align Widest(StackAlignment);
  for (unsigned N = Named; N < Call.arg_size(); ++N) {
    Align Alignment = std::max(
        Align(WordSize),
        Call.getParamAlign(N).value_or(Layout.getABITypeAlign(TypeOf(N))));
    Widest = std::max(Widest, Alignment);
    Offsets.push_back(alignTo(Size, Alignment));
    Size = Offsets.back() + Layout.getTypeAllocSize(TypeOf(N));
  }
  Value *Area = addLocal(
      F, ArrayType::get(B.getInt64Ty(), divideCeil(Size, WordSize)), Widest);
  for (unsigned N = Named; N < Call.arg_size(); ++N) {
    Value *Slot = B.CreatePtrAdd(Area, B.getInt64(Offsets[N - Named]));
    if (Call.isByValArgument(N))
      emitCopy(B, Slot, Call.getArgOperand(N), TypeOf(N));
    else
      B.CreateStore(Call.getArgOperand(N), Slot);
  }

  constexpr u32 IntegerRegistersEnd = 48;
  constexpr u32 VectorRegistersEnd = 176;
  StructType *ListType = variadicListType(B.getContext());
  Value *List = addLocal(F, ListType, Align(WordSize));
  Value *Fields[] = {B.getInt32(IntegerRegistersEnd),
                     B.getInt32(VectorRegistersEnd), Area, Area};
  for (auto [Index, Field] : enumerate(Fields))
    B.CreateStore(Field, B.CreateConstGEP2_32(ListType, List, 0, Index));
  storeField(B, VariadicField, List);
  Call.setTailCallKind(CallInst::TCK_None);
}

/// Has the callee copy by-value arguments, since only it is sure to be a
/// member.
void copyByValueArguments(Function &F) {
  for (Argument &Each : F.args()) {
    if (!Each.hasByValAttr())
      continue;
    Type *T = Each.getParamByValType();
    AllocaInst *Copy =
        addLocal(F, T, Each.getParamAlign().value_or(Align(StackAlignment)));
    Each.replaceAllUsesWith(Copy);
    IRBuilder<> B(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    emitCopy(B, Copy, &Each, T);
    Each.removeAttr(Attribute::ByVal);
  }
}

void lowerArguments(Function &F) {
  Value *Incoming = nullptr;
  bool Forwarded = false;
  for (Instruction *I : instructionsOf(F)) {
    auto *Call = dyn_cast<CallInst>(I);
    if (!Call)
      continue;
    IRBuilder<> B(Call);
    Function *Callee = calleeOf(*Call);
    if (Callee && Callee->getName() == symbol::ForwardVariadic) {
      storeField(B, VariadicField, Call->getArgOperand(0));
      Forwarded = true;
      Call->eraseFromParent();
    } else if (isa<VAStartInst>(Call)) {
      if (F.getCallingConv() == CallingConv::Win64)
        refuse(*Call, "a variadic ms_abi function");
      if (!Incoming) {
        IRBuilder<> Entry(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Incoming =
            Entry.CreateIntToPtr(loadField(Entry, VariadicField), B.getPtrTy());
      }
      emitCopy(B, Call->getArgOperand(0), Incoming,
               variadicListType(B.getContext()));
      Call->eraseFromParent();
    } else if (!isa<IntrinsicInst>(Call)) {
      if (Call->getFunctionType()->isVarArg() && !Call->isMustTailCall() &&
          !Forwarded)
        passVariadicArguments(*Call);
      for (unsigned N = 0; N < Call->arg_size(); ++N)
        if (Call->isByValArgument(N)) {
          Call->removeParamAttr(N, Attribute::ByVal);
          if (!Call->isMustTailCall())
            Call->setTailCallKind(CallInst::TCK_None);
        }
    }
  }
  copyByValueArguments(F);
}

} // namespace

PreservedAnalyses DataStackPass::run(llvm::Module &M,
                                     ModuleAnalysisManager & /*AM*/) {
  for (Function *F : members(M)) {
    lowerArguments(*F);
    lowerFrame(*F);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
