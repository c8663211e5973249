// Moves all that a member keeps in addressable stack memory to the data stack,
// which lies in the partition and is laid out alike in every variant: locals,
// by-value arguments and variadic arguments. The machine's stack keeps return
// addresses and spills, which no pointer can reach.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {
namespace {

constexpr u64 PointerField = offsetof(Segment, DataStackPointer);
constexpr u64 VariadicField = offsetof(Segment, VariadicList);
constexpr u64 StackAlignment = 16;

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

/// Takes \p Size bytes off the data stack, whose pointer is \p Top.
Value *emitPush(IRBuilder<> &B, Value *Top, Value *Size, Align Alignment) {
  u64 Unit = std::max(Alignment.value(), StackAlignment);
  Value *Room =
      B.CreateSub(Top, loadField(B, offsetof(Segment, DataStackLimit)));
  emitFaultIf(B, B.CreateICmpUGT(Size, Room), FaultKind::StackOverflow);
  Value *Bottom = B.CreateAnd(B.CreateSub(Top, Size), -Unit);
  storeField(B, PointerField, Bottom);
  return B.CreateIntToPtr(Bottom, B.getPtrTy());
}

bool mayHoldCodePointer(Type *T) {
  return T->isPointerTy() || T->isIntegerTy(64) ||
         any_of(T->subtypes(), mayHoldCodePointer);
}

/// A code pointer that is left in a dead frame would make the padding of a
/// later local differ between variants.
bool needsScrub(Type *T, u64 Size) {
  constexpr u64 MaxUntyped = 64;
  return Size >= WordSize &&
         Size <= (mayHoldCodePointer(T) ? PageSize : MaxUntyped);
}

class Frame {
public:
  explicit Frame(Function &F) : F(F) {
    for (Instruction *I : instructionsOf(F)) {
      auto *Local = dyn_cast<AllocaInst>(I);
      if (Local && !Local->hasMetadata(md::Private))
        (Local->isStaticAlloca() ? Fixed : Dynamic).push_back(Local);
      else if (isa<ReturnInst>(I))
        Exits.push_back(I);
      else if (auto *Call = dyn_cast<CallInst>(I))
        noteCall(*Call);
    }
  }

  void lower() {
    // Private allocas must stay in the entry block when it is split.
    BasicBlock &Entry = F.getEntryBlock();
    for (Instruction &I : make_early_inc_range(Entry))
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          Local && Local->isStaticAlloca() && &I != &Entry.front())
        I.moveBefore(&Entry.front());
    IRBuilder<> B(&*Entry.getFirstNonPHIOrDbgOrAlloca());
    if (CallsMembers)
      checkMachineStack(B);
    if (Fixed.empty() && Dynamic.empty() && StackUses.empty() &&
        !F.callsFunctionThatReturnsTwice())
      return;

    Value *Top = loadField(B, PointerField);
    lowerFixed(B, Top);
    for (AllocaInst *Local : Dynamic)
      lowerDynamic(*Local);
    for (IntrinsicInst *Call : StackUses)
      lowerStackUse(*Call, Top);
    for (Instruction *Exit : Exits)
      emitPop(*Exit, Top);
  }

private:
  void noteCall(CallInst &Call) {
    Intrinsic::ID ID = Call.getIntrinsicID();
    if (ID == Intrinsic::stacksave || ID == Intrinsic::stackrestore ||
        ID == Intrinsic::frameaddress)
      StackUses.push_back(cast<IntrinsicInst>(&Call));
    Function *Callee = calleeOf(Call);
    CallsMembers |= Callee ? !Callee->isDeclaration() : !Call.isInlineAsm();
  }

  static void checkMachineStack(IRBuilder<> &B) {
    Value *Here =
        B.CreateIntrinsic(Intrinsic::frameaddress, B.getPtrTy(), B.getInt32(0));
    emitFaultIf(B,
                B.CreateICmpULT(B.CreatePtrToInt(Here, B.getInt64Ty()),
                                loadField(B, offsetof(Segment, StackLimit))),
                FaultKind::StackOverflow);
  }

  u64 sizeOf(const AllocaInst *Local) const {
    return *Local->getAllocationSize(F.getDataLayout());
  }

  void lowerFixed(IRBuilder<> &B, Value *Top) {
    // What is scrubbed lies together, and small locals share their lines.
    auto Rank = [&](const AllocaInst *Local) {
      return std::pair(!needsScrub(Local->getAllocatedType(), sizeOf(Local)),
                       sizeOf(Local));
    };
    llvm::sort(Fixed, [&](auto *L, auto *R) {
      return Rank(L) != Rank(R) ? Rank(L) < Rank(R) : R->comesBefore(L);
    });
    SmallVector<u64> Offsets;
    u64 Size = 0;
    Align Widest;
    for (AllocaInst *Local : Fixed) {
      Widest = std::max(Widest, Local->getAlign());
      Offsets.push_back(alignTo(Size, Local->getAlign()));
      Size = Offsets.back() + std::max<u64>(sizeOf(Local), 1);
      if (!Rank(Local).first)
        ScrubSize = Size;
    }
    // Never empty: the pointer tells the frames that call setjmp apart.
    Bottom = emitPush(B, Top, B.getInt64(std::max<u64>(Size, 1)), Widest);
    for (auto [Local, Offset] : zip(Fixed, Offsets))
      replace(*Local, B.CreatePtrAdd(Bottom, B.getInt64(Offset)));
  }

  static void lowerDynamic(AllocaInst &Local) {
    IRBuilder<> B(&Local);
    Value *Count = B.CreateBinaryIntrinsic(
        Intrinsic::umin,
        B.CreateZExtOrTrunc(Local.getArraySize(), B.getInt64Ty()),
        B.getInt64(UINT32_MAX)); // Too many to fit, too few to wrap around.
    Value *Size =
        B.CreateMul(Count, B.getInt64(Local.getDataLayout().getTypeAllocSize(
                               Local.getAllocatedType())));
    replace(Local,
            emitPush(B, loadField(B, PointerField), Size, Local.getAlign()));
  }

  static void lowerStackUse(IntrinsicInst &Call, Value *Top) {
    IRBuilder<> B(&Call);
    if (Call.getIntrinsicID() == Intrinsic::stackrestore) {
      storeField(B, PointerField, Call.getArgOperand(0));
      Call.eraseFromParent();
      return;
    }
    bool Saves = Call.getIntrinsicID() == Intrinsic::stacksave;
    replace(Call, B.CreateIntToPtr(Saves ? loadField(B, PointerField) : Top,
                                   B.getPtrTy()));
  }

  void emitPop(Instruction &Exit, Value *Top) {
    Instruction *TailCall = Exit.getParent()->getTerminatingMustTailCall();
    IRBuilder<> B(TailCall ? TailCall : &Exit);
    if (ScrubSize != 0 && !TailCall)
      lowerMemoryIntrinsic(*cast<MemIntrinsic>(
          B.CreateMemSet(Bottom, B.getInt8(0), ScrubSize, Align(1))));
    storeField(B, PointerField, Top);
  }

  static void replace(Instruction &Old, Value *New) {
    Old.replaceAllUsesWith(New);
    Old.eraseFromParent();
  }

  Function &F;
  SmallVector<AllocaInst *> Fixed;
  SmallVector<AllocaInst *> Dynamic;
  SmallVector<IntrinsicInst *> StackUses;
  SmallVector<Instruction *> Exits;
  Value *Bottom = nullptr;
  u64 ScrubSize = 0;
  bool CallsMembers = false;
};

} // namespace

PreservedAnalyses DataStackPass::run(llvm::Module &M,
                                     ModuleAnalysisManager & /*AM*/) {
  for (Function *F : members(M)) {
    lowerArguments(*F);
    Frame(*F).lower();
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
