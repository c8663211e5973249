// Builds the thunks of call-outs.

#include "llvm-passes/Sites.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Words.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

static bool hasTarget(SiteKind Kind) {
  return Kind == SiteKind::Call || Kind == SiteKind::IndirectCall;
}

/// The operands that travel, in the order of their words.
static SmallVector<unsigned> travellingOperands(Instruction &I, SiteKind Kind) {
  if (Kind == SiteKind::Store)
    return {1, 0};
  auto *Call = dyn_cast<CallBase>(&I);
  SmallVector<unsigned> Indices;
  for (unsigned N = 0, E = Call ? Call->arg_size() : I.getNumOperands(); N < E;
       ++N)
    // An operation may need a constant to be one, as an immediate.
    if (Kind != SiteKind::Operation ||
        !isa<Constant, MetadataAsValue>(I.getOperand(N)))
      Indices.push_back(N);
  return Indices;
}

/// Keeps the attributes that change how a call is made, and its pointer lists.
static AttributeList conventionOf(const CallBase &Call) {
  LLVMContext &C = Call.getContext();
  AttributeList Kept;
  AttributeList All = Call.getAttributes();
  for (unsigned Index : All.indexes())
    for (auto Kind : {Attribute::ByVal, Attribute::Alignment, Attribute::InReg,
                      Attribute::Nest, Attribute::SExt, Attribute::ZExt,
                      Attribute::StructRet})
      if (All.hasAttributeAtIndex(Index, Kind))
        Kept = Kept.addAttributeAtIndex(C, Index,
                                        All.getAttributeAtIndex(Index, Kind));
  for (unsigned N = 0; N < Call.arg_size(); ++N)
    if (Attribute List = All.getParamAttr(N, attr::Pointers); List.isValid())
      Kept = Kept.addParamAttribute(C, N, List);
  return Kept;
}

static Function *createThunk(Instruction &I, SiteKind Kind,
                             ArrayRef<unsigned> Operands,
                             ArrayRef<Type *> Types) {
  IRBuilder<> B(I.getContext());
  Function *Thunk =
      createHelper(*I.getFunction(), {B.getPtrTy(), B.getPtrTy()}, "mvx.thunk");
  Thunk->addFnAttr(attr::Host);
  B.SetInsertPoint(&Thunk->getEntryBlock());
  Value *Words = Thunk->getArg(1);
  SmallVector<Value *> Values = loadWords(B, Words, Types);

  Instruction *Copy = nullptr;
  if (hasTarget(Kind)) {
    auto &Original = cast<CallBase>(I);
    CallInst *Call =
        B.CreateCall(Original.getFunctionType(), Thunk->getArg(0), Values);
    Call->setCallingConv(Original.getCallingConv());
    Call->setAttributes(conventionOf(Original));
    Copy = Call;
  } else {
    Copy = B.Insert(I.clone());
    Copy->setDebugLoc({});
    for (auto [Index, Loaded] : zip(Operands, Values))
      Copy->setOperand(Index, Loaded);
    if (auto *Call = dyn_cast<CallInst>(Copy))
      Call->setTailCallKind(CallInst::TCK_None);
  }
  Copy->setNoSanitizeMetadata(); // The runtime keeps the marks.
  storeWords(B, Words, Copy);
  B.CreateRetVoid();
  return Thunk;
}

static u64 accessSize(Instruction &I, SiteKind Kind, ArrayRef<Type *> Types) {
  if (hasTarget(Kind) || Kind == SiteKind::Operation)
    return 0;
  return I.getDataLayout().getTypeStoreSize(
      Kind == SiteKind::Load ? I.getType() : Types.back());
}

SiteTable::Entry SiteTable::add(Instruction &I, SiteKind Kind) {
  SmallVector<unsigned> Indices = travellingOperands(I, Kind);
  Entry Added{Count, {}, {}};
  SmallVector<Type *> Types;
  for (unsigned Index : Indices) {
    Added.Operands.push_back(I.getOperand(Index));
    Types.push_back(I.getOperand(Index)->getType());
  }
  Added.Words = signatureOf(Types, I.getType());

  auto Word = [&](u64 Value) {
    return ConstantInt::get(Type::getInt64Ty(I.getContext()), Value);
  };
  if (hasTarget(Kind)) {
    auto &Call = cast<CallBase>(I);
    std::vector<const void *> Shape(Types.begin(), Types.end());
    append_range(Shape,
                 ArrayRef<const void *>{
                     Call.getFunctionType(), conventionOf(Call).getRawPointer(),
                     Word(Call.getCallingConv()), Word(static_cast<u64>(Kind)),
                     I.getFunction()
                         ->getFnAttribute("target-features")
                         .getRawPointer()});
    Added.Index = Calls.try_emplace(Shape, Count).first->second;
    if (Added.Index != Count)
      return Added;
  }

  ++Count;
  Fields.push_back(createThunk(I, Kind, Indices, Types));
  Function *List =
      hasTarget(Kind)
          ? createPointerList(*I.getFunction(), Types,
                              cast<CallBase>(I).getAttributes(), "mvx.pointers")
          : nullptr;
  if (List)
    List->addFnAttr(attr::Host);
  Fields.push_back(List ? static_cast<Constant *>(List) : Word(0));
  Fields.push_back(Word(static_cast<u64>(Kind)));
  Fields.push_back(Word(accessSize(I, Kind, Types)));
  append_range(Fields, signatureFields(I.getContext(), Added.Words));
  return Added;
}

void SiteTable::emit(llvm::Module &M) const {
  createWordTable(M, symbol::Sites, Fields);
}

} // namespace mvx
