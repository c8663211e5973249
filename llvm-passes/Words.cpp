// Lays values out in words.

#include "llvm-passes/Words.h"
#include "llvm-passes/Names.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

using LeafVisitor = function_ref<void(Type *Leaf, ArrayRef<unsigned> Path)>;

static void eachLeaf(Type *T, LeafVisitor Visit,
                     const SmallVector<unsigned, 4> &Path = {}) {
  if (!T->isAggregateType()) {
    if (!T->isVoidTy())
      Visit(T, Path);
    return;
  }
  u64 Count =
      T->isArrayTy() ? T->getArrayNumElements() : T->getStructNumElements();
  for (unsigned I = 0; I < Count; ++I) {
    SmallVector<unsigned, 4> Inner = Path;
    Inner.push_back(I);
    eachLeaf(ExtractValueInst::getIndexedType(T, I), Visit, Inner);
  }
}

/// \p Leaf with integers in the place of pointers.
static Type *withoutPointers(Type *Leaf) {
  return Leaf->isPtrOrPtrVectorTy()
             ? Leaf->getWithNewType(Type::getInt64Ty(Leaf->getContext()))
             : Leaf;
}

static unsigned bitsOf(Type *Leaf) {
  return withoutPointers(Leaf)->getPrimitiveSizeInBits();
}
static unsigned wordsOf(Type *Leaf) { return divideCeil(bitsOf(Leaf), 64); }

static void count(Type *T, u64 &Words, u64 &Pointers) {
  eachLeaf(T, [&](Type *Leaf, ArrayRef<unsigned>) {
    if (Leaf->isPointerTy() && Words < 64)
      Pointers |= u64{1} << Words;
    Words += wordsOf(Leaf);
  });
}

Signature signatureOf(ArrayRef<Type *> Arguments, Type *Result) {
  Signature Words{};
  for (Type *Argument : Arguments)
    count(Argument, Words.ArgumentWords, Words.PointerArguments);
  count(Result, Words.ResultWords, Words.PointerResults);
  return Words;
}

SmallVector<Constant *, 4> signatureFields(LLVMContext &C,
                                           const Signature &Words) {
  SmallVector<Constant *, 4> Fields;
  for (u64 Field : {Words.ArgumentWords, Words.ResultWords,
                    Words.PointerArguments, Words.PointerResults})
    Fields.push_back(ConstantInt::get(Type::getInt64Ty(C), Field));
  return Fields;
}

bool checkWordLimit(const Signature &Words, const Function &In,
                    const DebugLoc &Where) {
  if (std::max(Words.ArgumentWords, Words.ResultWords) <= MaxWords)
    return true;
  In.getContext().diagnose(DiagnosticInfoUnsupported(
      In,
      "a call into or out of a compartment can pass at most " +
          Twine(MaxWords) + " words; pass a pointer to a struct instead",
      Where ? DiagnosticLocation(Where)
            : DiagnosticLocation(In.getSubprogram())));
  return false;
}

AllocaInst *allocateWords(Function &In, const Signature &Words) {
  IRBuilder<> B(&*In.getEntryBlock().getFirstInsertionPt());
  AllocaInst *Room = B.CreateAlloca(
      ArrayType::get(B.getInt64Ty(),
                     std::max(Words.ArgumentWords, Words.ResultWords)),
      nullptr, "words");
  Room->setMetadata(md::Private, MDNode::get(In.getContext(), {}));
  return Room;
}

static Value *wordAt(IRBuilderBase &B, Value *Words, unsigned Index) {
  return Index ? B.CreateConstGEP1_64(B.getInt64Ty(), Words, Index) : Words;
}

void storeWords(IRBuilderBase &B, Value *Words, ArrayRef<Value *> Values) {
  unsigned Index = 0;
  for (Value *Whole : Values)
    eachLeaf(Whole->getType(), [&](Type *Leaf, ArrayRef<unsigned> Path) {
      Value *Part = Path.empty() ? Whole : B.CreateExtractValue(Whole, Path);
      if (!Leaf->isPointerTy()) {
        Part = B.CreateBitOrPointerCast(Part, withoutPointers(Leaf));
        Part = B.CreateBitCast(Part, B.getIntNTy(bitsOf(Leaf)));
        Part = B.CreateZExt(Part, B.getIntNTy(wordsOf(Leaf) * 64));
      }
      // The runtime judges these words itself; they need no marks.
      B.CreateAlignedStore(Part, wordAt(B, Words, Index), Align(WordSize))
          ->setNoSanitizeMetadata();
      Index += wordsOf(Leaf);
    });
}

SmallVector<Value *> loadWords(IRBuilderBase &B, Value *Words,
                               ArrayRef<Type *> Types) {
  SmallVector<Value *> Values;
  unsigned Index = 0;
  for (Type *T : Types) {
    Value *Whole = Constant::getNullValue(T);
    eachLeaf(T, [&](Type *Leaf, ArrayRef<unsigned> Path) {
      Type *Stored =
          Leaf->isPointerTy() ? Leaf : B.getIntNTy(wordsOf(Leaf) * 64);
      LoadInst *Load =
          B.CreateAlignedLoad(Stored, wordAt(B, Words, Index), Align(WordSize));
      Load->setNoSanitizeMetadata();
      Value *Part = Load;
      if (!Leaf->isPointerTy()) {
        Part = B.CreateTrunc(Part, B.getIntNTy(bitsOf(Leaf)));
        Part = B.CreateBitCast(Part, withoutPointers(Leaf));
        Part = B.CreateBitOrPointerCast(Part, Leaf);
      }
      Whole = Path.empty() ? Part : B.CreateInsertValue(Whole, Part, Path);
      Index += wordsOf(Leaf);
    });
    Values.push_back(Whole);
  }
  return Values;
}

} // namespace mvx
