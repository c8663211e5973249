// The calls themselves stay as they are: dlopen and dlsym look at their caller,
// and the program may define any of these functions.

#include "llvm-passes/MarksCalls.h"
#include "llvm-passes/MarksWords.h"
#include "runtime/protocol/CallOuts.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx::marks {

static u16 rowOf(StringRef Name) {
  static const StringMap<u16> Rows = [] {
    StringMap<u16> All;
    for (u16 Row = ForwardedRow + 1; Row < RowCount; ++Row)
      All[RowNames[Row]] = Row;
    return All;
  }();
  static_assert(OpaqueRow == 0);
  return Rows.lookup(GlobalValue::dropLLVMManglingEscape(Name));
}

static bool sends(const CallOut &Called) {
  return any_of(Called.Parameters, [](Parameter Each) { return Each.Sent; });
}

/// False for a function of the program's that only has the same name.
static bool fits(const CallBase &Call, const CallOut &Called) {
  auto IsPointer = [&](unsigned Index) {
    return Index < Call.arg_size() &&
           Call.getArgOperand(Index)->getType() ==
               PointerType::getUnqual(Call.getContext());
  };
  auto IsInteger = [&](unsigned Index) {
    return Index < Call.arg_size() &&
           Call.getArgOperand(Index)->getType()->isIntegerTy();
  };
  for (auto [Index, Each] : enumerate(Called.Parameters)) {
    if (Each.How == Parameter::Extent && !IsInteger(Index))
      return false;
    if (Each.Sent &&
        (!IsPointer(Index) ||
         (Each.Size.From != Length::Constant && !IsInteger(Each.Size.First)) ||
         (Each.Size.From == Length::Product && !IsInteger(Each.Size.Second))))
      return false;
  }
  switch (Called.Does) {
  case Role::Allocates:
  case Role::Maps:
    return Call.getType()->isPointerTy();
  case Role::AllocatesInto:
    return IsPointer(0) && Call.getType()->isIntegerTy();
  case Role::Reallocates:
    return IsPointer(0) && Call.getType()->isPointerTy();
  case Role::Copies:
    return IsPointer(0) && IsPointer(1) && IsInteger(2);
  case Role::Sorts:
    return IsPointer(0) && IsInteger(1) && IsInteger(2) && IsPointer(3);
  case Role::SetsHandler:
    return IsInteger(0);
  default:
    return true;
  }
}

/// What libraries call through their allocation and copying hooks.
static SmallVector<StringRef, 2> likelyTargets(const FunctionType *Signature) {
  Type *Pointer = PointerType::getUnqual(Signature->getContext());
  Type *Size = Type::getInt64Ty(Signature->getContext());
  auto Takes = [&](ArrayRef<Type *> Parameters) {
    return Signature == FunctionType::get(Pointer, Parameters, false);
  };
  if (Takes({Size}))
    return {"malloc"};
  if (Takes({Pointer, Size}))
    return {"realloc"};
  if (Takes({Pointer, Pointer, Size}))
    return {"memcpy", "memmove"};
  return {};
}

void TableCalls::visit(CallBase &Call) {
  if (isa<MemTransferInst>(Call)) {
    if (fits(Call, callOut(rowOf("memmove"))))
      copy(Call, nullptr);
    return;
  }
  if (auto *Callee = dyn_cast<GlobalValue>(Call.getCalledOperand())) {
    u16 Row = rowOf(Callee->getName());
    if (!Callee->hasLocalLinkage() && fits(Call, callOut(Row)))
      instrument(Call, Row, nullptr);
    return;
  }
  if (!Call.isIndirectCall())
    return;
  for (StringRef Name : likelyTargets(Call.getFunctionType())) {
    FunctionCallee Likely =
        Call.getModule()->getOrInsertFunction(Name, Call.getFunctionType());
    Emit.SetInsertPoint(&Call);
    instrument(Call, rowOf(Name),
               Emit.CreateICmpEQ(Call.getCalledOperand(), Likely.getCallee()));
  }
}

static bool holdsNoAddress(const Value *Pointer) {
  const auto *Global = dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer));
  return Global && Global->isConstant() && Global->hasDefinitiveInitializer() &&
         !Global->getInitializer()->needsRelocation();
}

void TableCalls::copy(CallBase &Call, Value *Condition) {
  constexpr uint64_t MaxTestedSize = 6 * WordSize;
  Value *From = Call.getArgOperand(1);
  Value *Size = Call.getArgOperand(2);
  auto *Known = dyn_cast<ConstantInt>(Size);
  if (holdsNoAddress(From) || (Known && Known->getZExtValue() < WordSize))
    return;

  Emit.SetInsertPoint(&Call);
  // Where the source is aligned, or is one word, its pointers have few places.
  if (auto *Transfer = dyn_cast<MemTransferInst>(&Call);
      Transfer && Known && !Transfer->isVolatile()) {
    uint64_t Bytes = Known->getZExtValue();
    if (Bytes == WordSize || (Bytes <= MaxTestedSize &&
                              Transfer->getSourceAlign().valueOrOne() >= 8)) {
      SmallVector<Value *> Slots;
      for (uint64_t Offset = 0; Offset + WordSize <= Bytes; Offset += WordSize)
        Slots.push_back(slotOf(Emit, From, Offset));
      Condition = Emit.mayHoldCode(Slots);
    }
  }
  Emit.rarely(Condition ? Condition : Emit.getTrue(), [&] {
    Emit.call("copy", {Call.getArgOperand(0), From,
                       Emit.CreateZExtOrTrunc(Size, Emit.getInt64Ty())});
    return nullptr;
  });
}

bool TableCalls::moveAfter(CallBase &Call) {
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
    BasicBlock *Next = Invoke->getNormalDest();
    if (!Next->getSinglePredecessor())
      Next = SplitEdge(Invoke->getParent(), Next);
    Emit.SetInsertPoint(Next, Next->getFirstInsertionPt());
  } else if (isa<CallInst>(Call) && !Call.isMustTailCall()) {
    Emit.SetInsertPoint(Call.getNextNode());
  } else {
    return false;
  }
  Emit.SetCurrentDebugLocation(Call.getDebugLoc());
  return true;
}

AllocaInst *TableCalls::words(CallBase &Call, uint64_t Count) {
  auto *Ty = ArrayType::get(Emit.getInt64Ty(), Count);
  if (!Words)
    Words = new AllocaInst(Ty, 0, "mvx.words",
                           Call.getFunction()->getEntryBlock().begin());
  else if (Words->getAllocatedType()->getArrayNumElements() < Count)
    Words->setAllocatedType(Ty);
  return Words;
}

/// Lays the arguments out as the compartment does. Returns the count of words.
uint64_t TableCalls::storeArguments(CallBase &Call) {
  const DataLayout &DL = Call.getDataLayout();
  uint64_t Count = 0;
  for (Value *Argument : Call.args()) {
    Type *Ty = Argument->getType();
    uint64_t Offset = Count * WordSize;
    Count += divideCeil(DL.getTypeStoreSize(Ty), WordSize);
    Value *Array = words(Call, Count);
    // The runtime reads only pointers and integers.
    if (Ty->isIntegerTy())
      Argument = Emit.CreateSExtOrTrunc(Argument, Emit.getInt64Ty());
    if (Ty->isIntOrPtrTy())
      Emit.CreateStore(Argument, slotOf(Emit, Array, Offset));
  }
  return Count;
}

void TableCalls::instrument(CallBase &Call, u16 Row, Value *Condition) {
  const CallOut &Called = callOut(Row);
  if (Called.Does == Role::Copies)
    return copy(Call, Condition);
  if (!Condition)
    Condition = Emit.getTrue();
  Type *Int64 = Emit.getInt64Ty();

  if (Called.Does == Role::Allocates) {
    if (!moveAfter(Call))
      return;
    Emit.rarely(Condition, [&] {
      Value *Size = nullptr;
      for (auto [Index, Each] : enumerate(Called.Parameters)) {
        if (Each.How != Parameter::Extent)
          continue;
        Value *Factor =
            Emit.CreateZExtOrTrunc(Call.getArgOperand(Index), Int64);
        Size = Size ? Emit.CreateMul(Size, Factor) : Factor;
      }
      Emit.call("clear", {&Call, Size});
      return nullptr;
    });
    return;
  }

  bool Around = is_contained(
      {Role::Reallocates, Role::Sorts, Role::SetsHandler}, Called.Does);
  bool Before = Around || Called.Does == Role::Reincarnates || sends(Called);
  bool After = Around || is_contained({Role::AllocatesInto, Role::Attaches,
                                       Role::Maps, Role::LoadsCode},
                                      Called.Does);
  if ((!Before && !After) || (After && Call.isMustTailCall()))
    return;

  Emit.SetInsertPoint(&Call);
  if (!After && Called.Does != Role::Reincarnates)
    Condition = Emit.isRaised(alert::Secret);
  Value *Array = words(Call, 1);
  Value *Token = Emit.rarely(Condition, [&]() -> Value * {
    Value *Count = Emit.getInt64(storeArguments(Call));
    if (!Before)
      return nullptr;
    Value *Result = Emit.callPlain("before_call",
                                   {Emit.getInt32(Row), Array, Count}, Int64);
    return After ? Result : nullptr;
  });
  if (!After || !moveAfter(Call))
    return;
  Emit.rarely(Condition, [&] {
    Value *Result = Emit.getInt64(0);
    if (Call.getType()->isPointerTy())
      Result = Emit.CreatePtrToInt(&Call, Int64);
    else if (Call.getType()->isIntegerTy())
      Result = Emit.CreateSExtOrTrunc(&Call, Int64);
    Emit.callPlain("after_call", {Emit.getInt32(Row), Array, Result,
                                  Token ? Token : Emit.getInt64(0)});
    return nullptr;
  });
}

} // namespace mvx::marks
