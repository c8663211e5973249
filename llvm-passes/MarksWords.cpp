// Follows a word back through the instructions that only move it or tag it.

#include "llvm-passes/MarksWords.h"
#include "runtime/protocol/Basics.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mvx::marks {

/// The bits in which programs keep tags, which no variant changes.
constexpr uint64_t TagBits = ~(CodePointerBits & ~uint64_t{15});

static void addFields(Type *Ty, uint64_t Offset, const DataLayout &DL,
                      SmallVectorImpl<Field> &Fields) {
  auto Repeat = [&](Type *Element, uint64_t Count) {
    SmallVector<Field> Inner = fieldsOf(Element, DL);
    uint64_t Stride = DL.getTypeAllocSize(Element);
    for (uint64_t I = 0; I < Count && !Inner.empty(); ++I)
      for (Field Each : Inner)
        Fields.push_back({Offset + I * Stride + Each.Offset, Each.IsPointer});
  };
  if (auto *Struct = dyn_cast<StructType>(Ty)) {
    for (auto [Index, Element] : enumerate(Struct->elements()))
      addFields(Element,
                Offset + DL.getStructLayout(Struct)->getElementOffset(Index),
                DL, Fields);
  } else if (auto *Array = dyn_cast<ArrayType>(Ty)) {
    Repeat(Array->getElementType(), Array->getNumElements());
  } else if (auto *Vector = dyn_cast<FixedVectorType>(Ty)) {
    Repeat(Vector->getElementType(), Vector->getNumElements());
  } else if (Ty->isIntegerTy(128)) {
    Fields.append({{Offset, false}, {Offset + WordSize, false}});
  } else if (Ty->isIntegerTy(64)) {
    Fields.push_back({Offset, false});
  } else if (Ty->isPointerTy() && Ty->getPointerAddressSpace() == 0) {
    Fields.push_back({Offset, true});
  }
}

SmallVector<Field> fieldsOf(Type *Ty, const DataLayout &DL) {
  SmallVector<Field> Fields;
  addFields(Ty, 0, DL, Fields);
  return Fields;
}

/// Returns the element of an aggregate that holds \p Offset, which becomes
/// relative to that element.
static unsigned descend(Type *Aggregate, uint64_t &Offset,
                        const DataLayout &DL) {
  APInt Rest(64, Offset);
  unsigned Index = DL.getGEPIndexForOffset(Aggregate, Rest)->getZExtValue();
  Offset = Rest.getZExtValue();
  return Index;
}

static uint64_t offsetOf(Type *Aggregate, ArrayRef<unsigned> Indices,
                         const DataLayout &DL) {
  IntegerType *Int32 = Type::getInt32Ty(Aggregate->getContext());
  SmallVector<Value *> Path{ConstantInt::get(Int32, 0)};
  for (unsigned Index : Indices)
    Path.push_back(ConstantInt::get(Int32, Index));
  return DL.getIndexedOffsetInType(Aggregate, Path);
}

Value *extractWord(IRBuilderBase &Builder, Word Part) {
  const DataLayout &DL = Builder.GetInsertBlock()->getDataLayout();
  auto [Whole, Offset] = Part;
  while (Whole->getType()->isAggregateType())
    Whole = Builder.CreateExtractValue(Whole,
                                       descend(Whole->getType(), Offset, DL));
  Type *Int64 = Builder.getInt64Ty();
  uint64_t Count = DL.getTypeStoreSize(Whole->getType()) / WordSize;
  if (!Whole->getType()->isPtrOrPtrVectorTy())
    Whole = Builder.CreateBitCast(
        Whole, Count == 1 ? Int64 : FixedVectorType::get(Int64, Count));
  if (Whole->getType()->isVectorTy())
    Whole = Builder.CreateExtractElement(Whole, Offset / WordSize);
  return Builder.CreateBitOrPointerCast(Whole, Int64);
}

bool namesFunction(const Constant &Address) {
  const auto *Global = dyn_cast<GlobalValue>(&Address);
  return Global && Global->getValueType()->isFunctionTy();
}

Value *loadedThrough(Value &Loaded) {
  auto *Access = dyn_cast<Instruction>(&Loaded);
  if (!Access || Access->hasMetadata(LLVMContext::MD_nosanitize))
    return nullptr;
  if (!isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(Access) &&
      !match(Access, m_Intrinsic<Intrinsic::masked_load>()) &&
      !match(Access, m_Intrinsic<Intrinsic::masked_gather>()))
    return nullptr;
  Value *Pointers = Access->getOperand(0);
  return Pointers->getType()->getPointerAddressSpace() == 0 ? Pointers
                                                            : nullptr;
}

Value *slotOf(IRBuilderBase &Builder, Value *Pointers, uint64_t Offset) {
  if (Pointers->getType()->isVectorTy())
    return Builder.CreateExtractElement(Pointers, Offset / WordSize);
  return Offset ? Builder.CreatePtrAdd(Pointers, Builder.getInt64(Offset))
                : Pointers;
}

/// Whether \p Op changes only the tags of its first operand. A small addition
/// is usually a count, so it is a tag only if \p Pointerish.
static bool onlyTags(const Operator &Op, bool Pointerish,
                     const DataLayout &DL) {
  if (!Op.getType()->isIntOrIntVectorTy(64))
    return false;
  Value *Other = Op.getOperand(1);
  Pointerish |= isa<PtrToIntOperator>(Op.getOperand(0));
  if (!isa<Constant>(Other) && !Pointerish)
    return false;
  KnownBits Bits = computeKnownBits(Other, DL);
  bool WithinTags = (~Bits.Zero.getZExtValue() & ~TagBits) == 0;
  switch (Op.getOpcode()) {
  case Instruction::And:
    return (~Bits.One.getZExtValue() & ~TagBits & (AddressLimit - 1)) == 0;
  case Instruction::Or:
  case Instruction::Xor:
    return WithinTags;
  default:
    return Pointerish && Bits.isConstant() &&
           (WithinTags || Bits.getConstant().abs().ult(16));
  }
}

static std::optional<Word> throughLanes(const Operator &Op, uint64_t Offset,
                                        const DataLayout &DL) {
  auto *Vector = dyn_cast<FixedVectorType>(Op.getOperand(0)->getType());
  if (!Vector || DL.getTypeSizeInBits(Vector->getElementType()) != 64)
    return std::nullopt;
  uint64_t Count = Vector->getNumElements();
  if (const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&Op)) {
    int Lane = Shuffle->getMaskValue(Offset / WordSize);
    if (Lane < 0)
      return std::nullopt;
    return Word{Op.getOperand(Lane / Count), Lane % Count * WordSize};
  }
  uint64_t Lane = 0;
  if (!match(Op.getOperand(Op.getNumOperands() - 1), m_ConstantInt(Lane)) ||
      Lane >= Count)
    return std::nullopt;
  if (Op.getOpcode() == Instruction::ExtractElement)
    return Word{Op.getOperand(0), Lane * WordSize};
  return Lane == Offset / WordSize ? Word{Op.getOperand(1)}
                                   : Word{Op.getOperand(0), Offset};
}

static std::optional<Word> throughConstant(ConstantAggregate &Whole,
                                           uint64_t Offset,
                                           const DataLayout &DL) {
  Type *Ty = Whole.getType();
  if (Ty->isAggregateType()) {
    unsigned Index = descend(Ty, Offset, DL);
    return Word{Whole.getOperand(Index), Offset};
  }
  if (DL.getTypeSizeInBits(Ty->getScalarType()) != 64)
    return std::nullopt;
  return Word{Whole.getOperand(Offset / WordSize)};
}

/// The same word one step earlier, if there is such a step.
static std::optional<Word> stepBack(Word Part, bool Pointerish,
                                    const DataLayout &DL) {
  if (auto *Aggregate = dyn_cast<ConstantAggregate>(Part.Whole))
    return throughConstant(*Aggregate, Part.Offset, DL);
  auto *Op = dyn_cast<Operator>(Part.Whole);
  if (!Op || Op->getNumOperands() == 0)
    return std::nullopt;
  Word First{Op->getOperand(0), Part.Offset};
  auto FirstIf = [&](bool Holds) {
    return Holds ? std::optional(First) : std::nullopt;
  };

  switch (Op->getOpcode()) {
  case Instruction::BitCast:
  case Instruction::Freeze:
    return First;
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
    return FirstIf(DL.getTypeSizeInBits(First.Whole->getType()) ==
                   DL.getTypeSizeInBits(Op->getType()));
  case Instruction::GetElementPtr:
    // The optimiser's spelling of a function's address with a tag.
    return FirstIf(isa<Constant>(Op) && Op->getType()->isPointerTy());
  case Instruction::Call:
    return FirstIf(match(Op, m_Intrinsic<Intrinsic::ptrmask>()));
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor:
  case Instruction::Add:
  case Instruction::Sub:
    return FirstIf(onlyTags(*Op, Pointerish, DL));
  case Instruction::ExtractElement:
  case Instruction::InsertElement:
  case Instruction::ShuffleVector:
    return throughLanes(*Op, Part.Offset, DL);
  case Instruction::ExtractValue:
    First.Offset += offsetOf(First.Whole->getType(),
                             cast<ExtractValueInst>(Op)->getIndices(), DL);
    return First;
  case Instruction::InsertValue: {
    Value *Inserted = Op->getOperand(1);
    Range Place{
        offsetOf(Op->getType(), cast<InsertValueInst>(Op)->getIndices(), DL),
        DL.getTypeStoreSize(Inserted->getType())};
    return Place.contains(Part.Offset)
               ? Word{Inserted, Part.Offset - Place.Begin}
               : First;
  }
  default:
    return std::nullopt;
  }
}

static Word findRoot(Word Part, bool Pointerish, const DataLayout &DL) {
  while (std::optional<Word> Earlier = stepBack(Part, Pointerish, DL)) {
    Pointerish |= Part.Whole->getType()->isPtrOrPtrVectorTy();
    Part = *Earlier;
  }
  return Part;
}

Constant *constantWord(Constant &Whole, uint64_t Offset, const DataLayout &DL) {
  return cast<Constant>(findRoot({&Whole, Offset}, true, DL).Whole);
}

// Unoptimised code keeps every integer in memory, which hides its cast.
Word Tracer::root(Word Part) const { return findRoot(Part, Unoptimised, DL); }

} // namespace mvx::marks
