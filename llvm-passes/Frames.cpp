// The prologue and epilogue of a member. On entry it takes its frame off the
// data stack, and sets its guards and private locals to the variant's keys. On
// exit it checks the guards, and leaves nothing that differs between variants.

#include "llvm-passes/Frames.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Words.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {
namespace {

constexpr u64 PointerField = offsetof(Segment, DataStackPointer);
constexpr u64 FramesField = offsetof(Segment, Frames);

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

/// Whether every use of the \p Size bytes at \p Pointer is seen to stay within.
bool staysInBounds(const Value &Pointer, i64 Offset, u64 Size) {
  return all_of(Pointer.uses(), [&](const Use &Each) {
    auto *By = cast<Instruction>(Each.getUser());
    const DataLayout &Layout = By->getDataLayout();
    APInt Step(64, 0);
    if (auto *Derived = dyn_cast<GetElementPtrInst>(By))
      return Derived->accumulateConstantOffset(Layout, Step) &&
             staysInBounds(*By, Offset + Step.getSExtValue(), Size);
    return (isa<LoadInst>(By) ||
            (isa<StoreInst>(By) &&
             Each.getOperandNo() == StoreInst::getPointerOperandIndex())) &&
           Range{0, Size}.contains(
               {static_cast<u64>(Offset),
                Layout.getTypeStoreSize(getLoadStoreType(By))});
  });
}

void emitFill(IRBuilder<> &B, Value *To, Value *Byte, u64 Size) {
  lowerMemoryIntrinsic(
      *cast<MemIntrinsic>(B.CreateMemSet(To, Byte, Size, Align(1))));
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
    gatherFixedLocals(F);
    IRBuilder<> B(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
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
    HasTailCall |= Call.isMustTailCall();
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
      return Rank(L) != Rank(R) ? Rank(L) < Rank(R) : L->comesBefore(R);
    });
    SmallVector<u64> Offsets;
    u64 Size = 0;
    Align Widest;
    for (AllocaInst *Local : Fixed) {
      Widest = std::max(Widest, Local->getAlign());
      u64 Guard = needsGuards(*Local) ? LocalGuardSize : 0;
      Offsets.push_back(alignTo(Size + Guard, Local->getAlign()));
      Size = Offsets.back() + std::max<u64>(sizeOf(Local), 1) + Guard;
      if (Guard != 0)
        Guarded.push_back(describe(*Local, Offsets.back()));
      if (!Rank(Local).first)
        ScrubSize = Size;
    }
    // Never empty: the pointer tells the frames that call setjmp apart.
    Bottom = emitPush(B, Top, B.getInt64(std::max<u64>(Size, 1)), Widest);
    for (auto [Local, Offset] : zip(Fixed, Offsets))
      replace(*Local, at(B, Offset));
    if (!Guarded.empty())
      setGuards(B);
  }

  Value *at(IRBuilder<> &B, u64 Offset) const {
    return B.CreatePtrAdd(Bottom, B.getInt64(Offset));
  }

  /// A frame that a tail call replaces has no epilogue to check them in.
  bool needsGuards(const AllocaInst &Local) const {
    u64 Size = sizeOf(&Local);
    return Size != 0 && !HasTailCall &&
           (Local.hasMetadata(md::Key) || !staysInBounds(Local, 0, Size));
  }

  FrameObject describe(const AllocaInst &Local, u64 Offset) const {
    FrameObject Object{
        static_cast<u32>(Offset), static_cast<u32>(sizeOf(&Local)), 0, {}};
    if (const MDNode *Key = Local.getMetadata(md::Key))
      Object.Key =
          mdconst::extract<ConstantInt>(Key->getOperand(0))->getZExtValue();
    // The optimiser adds suffixes such as `.i` and `.sroa.0`.
    copy(Local.getName().split('.').first.take_front(sizeof(Object.Name) - 1),
         Object.Name);
    return Object;
  }

  SmallVector<Value *> guardAddresses(IRBuilder<> &B) const {
    SmallVector<Value *> Addresses;
    for (const FrameObject &Each : Guarded)
      Addresses.append({at(B, Each.Offset - LocalGuardSize),
                        at(B, Each.Offset + Each.Size)});
    return Addresses;
  }

  void setGuards(IRBuilder<> &B) {
    Value *Poison = loadKey(B, 0);
    for (Value *Guard : guardAddresses(B))
      B.CreateStore(Poison, Guard);
    // So that what is read before it is written is 0 in every variant.
    for (const FrameObject &Each : Guarded)
      if (Each.Key != 0)
        emitFill(B, at(B, Each.Offset),
                 B.CreateTrunc(loadKey(B, Each.Key), B.getInt8Ty()), Each.Size);

    std::string Bytes(reinterpret_cast<const char *>(Guarded.data()),
                      Guarded.size_in_bytes());
    Bytes.append(offsetof(FrameObject, Key), 0);
    GlobalVariable *Objects = createImageConstant(
        *F.getParent(), "mvx.frame",
        ConstantDataArray::getString(F.getContext(), Bytes, /*AddNull=*/false));
    Objects->setAlignment(Align(alignof(FrameObject)));
    Value *Record = allocateWords(F, {sizeof(FrameRecord) / WordSize, 0, 0, 0});
    CallerRecord = loadField(B, FramesField);
    storeWords(B, Record, {CallerRecord, Bottom, Objects});
    storeField(B, FramesField, Record);
  }

  void checkGuards(IRBuilder<> &B) {
    Value *Poison = loadKey(B, 0);
    SmallVector<Value *> Addresses = guardAddresses(B);
    Value *Changes = B.getInt64(0);
    for (Value *Guard : Addresses)
      Changes = B.CreateOr(
          B.CreateXor(B.CreateLoad(B.getInt64Ty(), Guard), Poison), Changes);
    IRBuilder<> Cold(rarely(B, B.CreateIsNotNull(Changes)));
    callRuntime(Cold, "__mvx_guard_written");

    for (const FrameObject &Each : Guarded) {
      if (Each.Offset < ScrubSize)
        continue;
      B.CreateStore(B.getInt64(0), at(B, Each.Offset - LocalGuardSize));
      B.CreateStore(B.getInt64(0), at(B, Each.Offset + Each.Size));
      if (Each.Key != 0)
        emitFill(B, at(B, Each.Offset), B.getInt8(0), Each.Size);
    }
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
    if (CallerRecord)
      checkGuards(B);
    if (ScrubSize != 0 && !TailCall)
      emitFill(B, Bottom, B.getInt8(0), ScrubSize);
    // Only now: a line that is fetched above gets this frame's keys.
    if (CallerRecord)
      storeField(B, FramesField, CallerRecord);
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
  SmallVector<FrameObject> Guarded;
  Value *CallerRecord = nullptr;
  bool HasTailCall = false;
  Value *Bottom = nullptr;
  u64 ScrubSize = 0;
  bool CallsMembers = false;
};

} // namespace

void lowerFrame(Function &F) { Frame(F).lower(); }

} // namespace mvx
