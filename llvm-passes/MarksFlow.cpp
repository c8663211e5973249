// A loaded word's mark is looked up where the word is used, behind the test
// that the use needs anyway. If its slot may be written in between, as in a
// swap, the mark is looked up at the load and travels with the word.

#include "llvm-passes/MarksFlow.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"

using namespace llvm;

namespace mvx::marks {

static bool isLoaded(Source From) {
  return From == Source::LoadedPointer || From == Source::LoadedInteger;
}

/// Whether \p Root is a load whose slot still has the same mark at \p At.
bool Flow::isFresh(Word Root, const Instruction &At) const {
  auto *Load = dyn_cast<LoadInst>(Root.Whole);
  if (!Load || !isLoaded(Trace.classify(Root)))
    return false;
  constexpr unsigned MaxDistance = 96;
  const Instruction *Each = &At;
  for (unsigned Distance = 0; Distance < MaxDistance; ++Distance) {
    const BasicBlock *Before = Each->getParent()->getSinglePredecessor();
    if (Each->getPrevNode())
      Each = Each->getPrevNode();
    else if (Before)
      Each = Before->getTerminator();
    else
      return false;
    if (Each == Load)
      return true;
    if (!Each->mayWriteToMemory() ||
        Each->hasMetadata(LLVMContext::MD_nosanitize))
      continue;
    // A store of data leaves marks alone.
    if (const auto *Store = dyn_cast<StoreInst>(Each)) {
      const Value *Stored = Store->getValueOperand();
      if (isa<ConstantData, GetElementPtrInst>(Stored) ||
          fieldsOf(Stored->getType(), At.getDataLayout()).empty())
        continue;
    }
    if (isModSet(Aliases.getModRefInfo(Each, MemoryLocation::get(Load))))
      return false;
  }
  return false;
}

Value *Flow::companion(Word Root, Type *Ty, Companions &Made,
                       LeafEmitter OfLeaf) {
  IRBuilderBase::InsertPointGuard Restore(Emit);
  // Operands come afterwards, because a phi can lead back to itself.
  SmallVector<Word> Incomplete;
  auto Start = [&](Word Next) -> Value * {
    if (Value *Known = Made.lookup(Next.key()))
      return Known;
    Source From = Trace.classify(Next);
    Value *New = PoisonValue::get(Ty);
    if (From != Source::Choice) {
      if (isLoaded(From))
        Emit.SetInsertPoint(cast<Instruction>(Next.Whole)->getNextNode());
      return Made[Next.key()] = OfLeaf(Next, From);
    }
    Emit.SetInsertPoint(cast<Instruction>(Next.Whole));
    if (auto *Select = dyn_cast<SelectInst>(Next.Whole)) {
      Value *Condition = Select->getCondition();
      if (Condition->getType()->isVectorTy())
        Condition =
            Emit.CreateExtractElement(Condition, Next.Offset / WordSize);
      New = Emit.Insert(SelectInst::Create(Condition, New, New));
    } else {
      New = Emit.CreatePHI(Ty, 2);
    }
    Incomplete.push_back(Next);
    return Made[Next.key()] = New;
  };

  Value *Result = Start(Root);
  while (!Incomplete.empty()) {
    Word Next = Incomplete.pop_back_val();
    auto *New = cast<Instruction>(Made[Next.key()]);
    for (auto [Index, Choice] : enumerate(Trace.choicesOf(Next))) {
      if (auto *Phi = dyn_cast<PHINode>(Next.Whole))
        cast<PHINode>(New)->addIncoming(Start(Choice),
                                        Phi->getIncomingBlock(Index));
      else
        New->setOperand(1 + Index, Start(Choice));
    }
  }
  return Result;
}

Value *Flow::lookUpOrigin(Word Root) {
  u32 Unmarked = Trace.classify(Root) == Source::LoadedPointer ? origin::Pointer
                                                               : origin::Data;
  Value *Slot = slotOf(Emit, loadedThrough(*Root.Whole), Root.Offset);
  Value *Loaded = extractWord(Emit, Root);
  return Emit.call("origin", {Slot, Loaded, Emit.getInt32(Unmarked)},
                   Emit.getInt32Ty());
}

/// Null if the origin is to be looked up at \p At.
Value *Flow::originOf(Word Root, Sources From, Instruction &At) {
  if (auto *Named = dyn_cast<Function>(Root.Whole);
      Named && !Named->hasExternalWeakLinkage())
    return Emit.getInt32(origin::Function);
  if (!From.anyLoad() && !From.Number && From.Pointer != From.Integer)
    return Emit.getInt32(From.Pointer ? origin::Pointer : origin::Integer);
  if (!Origins.contains(Root.key()) && isFresh(Root, At))
    return nullptr;
  return companion(
      Root, Emit.getInt32Ty(), Origins, [&](Word Leaf, Source Kind) -> Value * {
        if (isLoaded(Kind))
          return Emit.rarely(Emit.mayBeCode(extractWord(Emit, Leaf)),
                             [&] { return lookUpOrigin(Leaf); });
        if (Kind == Source::Data)
          return Emit.getInt32(origin::Data);
        return Emit.getInt32(Kind == Source::Pointer ? origin::Pointer
                                                     : origin::Integer);
      });
}

namespace {
/// A word of a stored or passed value that may be a code pointer.
struct Candidate {
  Field Place;
  Word Root;
  Sources From;
  Value *Origin;
};
} // namespace

/// An i1 that is false if no candidate needs the runtime.
static Value *needsRuntime(Runtime &Emit, Value *Whole,
                           ArrayRef<Candidate> Candidates) {
  SmallVector<Value *> Words;
  MapVector<LoadInst *, SmallVector<uint64_t>> Lanes;
  Value *Any = nullptr;
  auto Include = [&](Value *Test) {
    Any = Any ? Emit.CreateOr(Any, Test) : Test;
  };
  for (const Candidate &Each : Candidates) {
    auto *Load = dyn_cast<LoadInst>(Each.Root.Whole);
    if (Load && isa_and_present<Instruction>(Each.Origin)) {
      // The load has been through the filter.
      Include(Emit.CreateIsNotNull(Each.Origin));
    } else if (Load && !Each.Origin && Load->isSimple() &&
               Load->getType()->isVectorTy()) {
      Lanes[Load].push_back(Each.Root.Offset);
    } else {
      Words.push_back(isa<Constant>(Each.Root.Whole)
                          ? Each.Root.Whole
                          : extractWord(Emit, {Whole, Each.Place.Offset}));
    }
  }
  // A second look at memory is cheaper than taking a vector apart.
  for (auto &[Load, Offsets] : Lanes) {
    IRBuilderBase::InsertPoint Here = Emit.saveIP();
    Emit.SetInsertPoint(Load->getParent(), std::next(Load->getIterator()));
    SmallVector<Value *> Slots;
    for (uint64_t Offset : Offsets)
      Slots.push_back(slotOf(Emit, Load->getPointerOperand(), Offset));
    Value *Test = Emit.mayHoldCode(Slots);
    Emit.restoreIP(Here);
    Include(Test);
  }
  if (!Words.empty())
    Include(Emit.mayBeCode(Words));
  return Any;
}

void Flow::store(Instruction &At, Value *Stored, Value *Pointers, u32 Flags,
                 Value *Mask) {
  if (Pointers->getType()->getPointerAddressSpace() != 0)
    return;
  SmallVector<Candidate> Candidates;
  for (Field Place : fieldsOf(Stored->getType(), At.getDataLayout())) {
    Word Root = Trace.root({Stored, Place.Offset});
    if (Sources From = Trace.sourcesOf(Root, At); From.mayBeCode())
      Candidates.push_back({Place, Root, From, originOf(Root, From, At)});
  }
  if (Candidates.empty())
    return;

  Emit.SetInsertPoint(&At);
  Emit.rarely(needsRuntime(Emit, Stored, Candidates), [&] {
    // All look-ups come first: one lane may be stored over another's slot.
    for (Candidate &Each : Candidates)
      if (!Each.Origin)
        Each.Origin = lookUpOrigin(Each.Root);
    for (const Candidate &Each : Candidates) {
      uint64_t Offset = Each.Place.Offset;
      Value *Origin = Each.Origin;
      bool Exposes = !Each.Place.IsPointer && Each.From.anyPointer();
      if (u32 All = Flags | (Exposes ? origin::Exposes : 0))
        Origin = Emit.CreateOr(Origin, All);
      if (Mask)
        Origin = Emit.CreateSelect(
            Emit.CreateExtractElement(Mask, Offset / WordSize), Origin,
            Emit.getInt32(origin::Data));
      Emit.call("store", {slotOf(Emit, Pointers, Offset),
                          extractWord(Emit, {Stored, Offset}), Origin});
    }
    return nullptr;
  });
}

void Flow::expose(Instruction &At, Value *Passed) {
  for (Field Place : fieldsOf(Passed->getType(), At.getDataLayout())) {
    if (Place.IsPointer)
      continue;
    Word Root = Trace.root({Passed, Place.Offset});
    Sources From = Trace.sourcesOf(Root, At);
    // Any other integer was exposed when it was made, if ever.
    if (!From.anyPointer() && !From.Punned)
      continue;
    Candidate One{Place, Root, From, originOf(Root, From, At)};
    Emit.SetInsertPoint(&At);
    Emit.rarely(needsRuntime(Emit, Passed, One), [&] {
      Emit.call("expose", {extractWord(Emit, {Passed, Place.Offset}),
                           One.Origin ? One.Origin : lookUpOrigin(Root)});
      return nullptr;
    });
  }
}

CallInst *Flow::lookUpTaint(StringRef Entry, Word Root, bool OnlyCode,
                            Type *Result) {
  return Emit.call(Entry,
                   {slotOf(Emit, loadedThrough(*Root.Whole), Root.Offset),
                    extractWord(Emit, Root), Emit.getInt32(OnlyCode)},
                   Result);
}

void Flow::refuseTainted(Instruction &At, Value *Used, bool OnlyCode) {
  for (Field Place : fieldsOf(Used->getType(), At.getDataLayout())) {
    Word Root = Trace.root({Used, Place.Offset});
    if (!Place.IsPointer || !Trace.sourcesOf(Root, At).anyLoad())
      continue;
    Emit.SetInsertPoint(&At);
    if (isFresh(Root, At)) {
      Emit.rarely(Emit.isRaised(alert::Tainted), [&] {
        lookUpTaint("check", Root, OnlyCode, nullptr);
        return nullptr;
      });
      continue;
    }
    // Only the use is an error: the load may be speculative.
    PointerType *Ty = Emit.getPtrTy();
    Value *TaintedSlot = companion(
        Root, Ty, Taints[OnlyCode], [&](Word Leaf, Source Kind) -> Value * {
          if (!isLoaded(Kind))
            return ConstantPointerNull::get(Ty);
          return Emit.rarely(Emit.isRaised(alert::Tainted), [&] {
            return lookUpTaint("tainted", Leaf, OnlyCode, Ty);
          });
        });
    Emit.rarely(Emit.CreateIsNotNull(TaintedSlot), [&] {
      Emit.call("refuse", TaintedSlot);
      return nullptr;
    });
  }
}

} // namespace mvx::marks
