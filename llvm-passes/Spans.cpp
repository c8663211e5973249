// Merges checks within blocks, hoists them out of loops, and leaves out those
// that an earlier one covers.

#include "llvm-passes/Spans.h"
#include "llvm-passes/Names.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace mvx {
namespace {

bool accessesPartition(Instruction &I) {
  Value *Pointer = getLoadStorePointerOperand(&I);
  if (!Pointer || I.hasMetadata(md::Private))
    return false;
  const Value *Object = getUnderlyingObject(Pointer);
  if (const auto *Local = dyn_cast<AllocaInst>(Object))
    return !Local->hasMetadata(md::Private);
  const auto *Parameter = dyn_cast<Argument>(Object);
  return !Parameter || !I.getFunction()->getAttributes().hasParamAttr(
                           Parameter->getArgNo(), attr::Private);
}

/// Accesses at constant offsets from one address, within a line's length.
struct Group {
  const SCEV *Base;
  i64 Low;
  i64 High;
  bool Writes;
  Loop *HoistedFrom;
  Instruction *Before;
  SmallVector<std::pair<Instruction *, i64>, 2> Accesses;
  bool Covered = false;
  bool Widened = false;

  bool isRange() const {
    auto *Recurrence = dyn_cast<SCEVAddRecExpr>(Base);
    return HoistedFrom && Recurrence && Recurrence->getLoop() == HoistedFrom;
  }
  bool covers(const Group &Other) const {
    return Base == Other.Base && Low <= Other.Low && High >= Other.High &&
           (Writes || !Other.Writes);
  }
  bool canWidenTo(i64 OtherLow, i64 OtherHigh) const {
    return std::max(High, OtherHigh) - std::min(Low, OtherLow) <=
           static_cast<i64>(LineSize);
  }
  void widenTo(i64 OtherLow, i64 OtherHigh) {
    Low = std::min(Low, OtherLow);
    High = std::max(High, OtherHigh);
  }
};

class Planner {
public:
  Planner(Function &F, FunctionAnalysisManager &Analyses,
          function_ref<bool(const Instruction &)> Drops)
      : Order(&F), Tree(Analyses.getResult<DominatorTreeAnalysis>(F)),
        Loops(Analyses.getResult<LoopAnalysis>(F)),
        Evolution(Analyses.getResult<ScalarEvolutionAnalysis>(F)),
        Expander(Evolution, F.getDataLayout(), "span", false), Drops(Drops) {}

  std::vector<Span> plan() {
    for (BasicBlock *Block : Order)
      if (any_of(*Block, Drops))
        for (Loop *L = Loops.getLoopFor(Block); L; L = L->getParentLoop())
          Dropping.insert(L);
    for (BasicBlock *Block : Order)
      groupAccesses(*Block);
    findCovered();
    std::vector<Span> Spans;
    for (const Group &Each : Groups)
      if (!Each.Accesses.empty())
        Spans.push_back(Each.HoistedFrom ? hoistedSpan(Each) : localSpan(Each));
    return Spans;
  }

private:
  i64 constantPart(const SCEV *Address) const {
    if (auto *Recurrence = dyn_cast<SCEVAddRecExpr>(Address))
      return constantPart(Recurrence->getStart());
    auto *Sum = dyn_cast<SCEVAddExpr>(Address);
    auto *Part = Sum ? dyn_cast<SCEVConstant>(Sum->getOperand(0)) : nullptr;
    return Part && Part->getAPInt().isSignedIntN(32)
               ? Part->getAPInt().getSExtValue()
               : 0;
  }

  const SCEV *constant(i64 Value) {
    return Evolution.getConstant(APInt(64, Value, /*isSigned=*/true));
  }

  /// Whether \p Block runs in every iteration, the last one included.
  bool alwaysRuns(BasicBlock *Block, Loop &L) const {
    SmallVector<BasicBlock *> Ends;
    L.getExitingBlocks(Ends);
    L.getLoopLatches(Ends);
    return all_of(Ends,
                  [&](BasicBlock *End) { return Tree.dominates(Block, End); });
  }

  i64 strideOf(const SCEV *Base) {
    auto *Step = dyn_cast<SCEVConstant>(
        cast<SCEVAddRecExpr>(Base)->getStepRecurrence(Evolution));
    return Step && Step->getAPInt().abs().ule(LineSize)
               ? Step->getAPInt().getSExtValue()
               : 0;
  }

  /// The loop before which one check can stand for all of these accesses.
  Loop *hoistingLoop(BasicBlock *Block, const SCEV *Base) {
    Loop *L = Loops.getLoopFor(Block);
    if (!L || !L->getLoopPreheader() || Dropping.contains(L) ||
        !alwaysRuns(Block, *L))
      return nullptr;
    auto Ready = [&](const SCEV *Value) {
      return !isa<SCEVCouldNotCompute>(Value) &&
             Evolution.isLoopInvariant(Value, L) &&
             Expander.isSafeToExpandAt(Value,
                                       L->getLoopPreheader()->getTerminator());
    };
    auto *Recurrence = dyn_cast<SCEVAddRecExpr>(Base);
    if (!Recurrence || Recurrence->getLoop() != L)
      return Ready(Base) ? L : nullptr;
    const SCEV *Repeats = Evolution.getBackedgeTakenCount(L);
    return strideOf(Base) != 0 && Ready(Recurrence->getStart()) &&
                   Ready(Repeats) &&
                   Evolution.getTypeSizeInBits(Repeats->getType()) <= 64
               ? L
               : nullptr;
  }

  void groupAccesses(BasicBlock &Block) {
    DenseMap<const SCEV *, SmallVector<size_t, 2>> Open;
    auto Close = [&] {
      for (auto &[Base, Indices] : Open)
        absorbReads(Indices);
      Open.clear();
    };
    for (Instruction &I : Block) {
      if (Drops(I))
        Close();
      if (!accessesPartition(I))
        continue;
      const SCEV *Address = Evolution.getSCEV(getLoadStorePointerOperand(&I));
      i64 Low = constantPart(Address);
      i64 High = Low + static_cast<i64>(I.getDataLayout().getTypeStoreSize(
                           getLoadStoreType(&I)));
      const SCEV *Base = Evolution.getAddExpr(Address, constant(-Low));
      bool Writes = isa<StoreInst>(I);
      auto *Fitting = find_if(Open[Base], [&](size_t Index) {
        return Groups[Index].Writes == Writes &&
               Groups[Index].canWidenTo(Low, High);
      });
      if (Fitting == Open[Base].end()) {
        Loop *L = hoistingLoop(&Block, Base);
        Fitting = &Open[Base].emplace_back(Groups.size());
        Groups.push_back({Base,
                          Low,
                          High,
                          Writes,
                          L,
                          L ? L->getLoopPreheader()->getTerminator() : &I,
                          {}});
      }
      Group &Joined = Groups[*Fitting];
      Joined.widenTo(Low, High);
      Joined.Accesses.emplace_back(&I, Low);
    }
    Close();
  }

  /// What is read and then written needs only the check for writing.
  void absorbReads(ArrayRef<size_t> Indices) {
    for (size_t Earlier : Indices)
      for (size_t Later : Indices) {
        Group &Read = Groups[Earlier];
        Group &Write = Groups[Later];
        if (Earlier >= Later || Read.Writes || !Write.Writes ||
            Write.Accesses.empty() || !Write.covers(Read))
          continue;
        Read.Low = Write.Low;
        Read.High = Write.High;
        Read.Writes = true;
        Read.Accesses.append(Write.Accesses);
        Write.Accesses.clear();
      }
  }

  /// Lets one of the checks in force stand for \p Made, widened if need be.
  void cover(Group &Made, ArrayRef<size_t> Candidates,
             const BitVector &InForce) {
    Group *Best = nullptr;
    for (size_t Index : Candidates) {
      Group &Other = Groups[Index];
      if (InForce[Index] && &Other != &Made && !Other.Covered &&
          (Other.Writes || !Made.Writes) &&
          (Other.covers(Made) ||
           (!Best && Other.canWidenTo(Made.Low, Made.High))))
        Best = &Other;
    }
    if (!Best)
      return;
    Made.Covered = true;
    Best->Widened |= !Best->covers(Made);
    Best->widenTo(Made.Low, Made.High);
  }

  /// Finds the checks that every path reaches with a nearby one in force.
  void findCovered() {
    DenseMap<Instruction *, SmallVector<size_t, 1>> MadeAt;
    DenseMap<const SCEV *, SmallVector<size_t, 2>> WithBase;
    for (auto [Index, Each] : enumerate(Groups))
      if (!Each.Accesses.empty() && !Each.isRange()) {
        MadeAt[Each.Before].push_back(Index);
        WithBase[Each.Base].push_back(Index);
      }

    DenseMap<BasicBlock *, BitVector> AtEnd;
    auto Flow = [&](BasicBlock *Block, bool Settled) {
      BitVector InForce(Groups.size(), !Block->isEntryBlock());
      for (BasicBlock *Previous : predecessors(Block))
        if (auto Known = AtEnd.find(Previous); Known != AtEnd.end())
          InForce &= Known->second;
      for (Instruction &I : *Block) {
        for (size_t Index : MadeAt.lookup(&I)) {
          if (Settled)
            cover(Groups[Index], WithBase[Groups[Index].Base], InForce);
          InForce.set(Index);
        }
        if (Drops(I))
          InForce.reset();
      }
      return std::exchange(AtEnd[Block], InForce) != InForce;
    };
    for (bool Changed = true; Changed;) {
      Changed = false;
      for (BasicBlock *Block : Order)
        Changed |= Flow(Block, /*Settled=*/false);
    }
    for (BasicBlock *Block : Order)
      Flow(Block, /*Settled=*/true);
  }

  static Span spanOf(const Group &Each, Value *Begin, Value *Size) {
    Span Made{Each.Before, Begin, Size, Each.Writes, !Each.Covered, {}, {}};
    if (Each.Widened)
      Made.Certain = Each.Accesses.front().second - Each.Low;
    for (auto [Access, Offset] : Each.Accesses)
      Made.Accesses.emplace_back(
          Access,
          Each.isRange() ? std::nullopt : std::optional(Offset - Each.Low));
    return Made;
  }

  static Span localSpan(const Group &Each) {
    IRBuilder<> B(Each.Before);
    auto [First, Offset] = Each.Accesses.front();
    Value *Begin = getLoadStorePointerOperand(First);
    if (Offset != Each.Low)
      Begin = B.CreatePtrAdd(Begin, B.getInt64(Each.Low - Offset));
    return spanOf(Each, Begin, B.getInt64(Each.High - Each.Low));
  }

  Span hoistedSpan(const Group &Each) {
    const SCEV *Begin = Each.Base;
    const SCEV *Size = constant(Each.High - Each.Low);
    if (Each.isRange()) {
      // A loop that long leaves the address space, and the check will say so.
      const SCEV *Repeats = Evolution.getUMinFromMismatchedTypes(
          Evolution.getBackedgeTakenCount(Each.HoistedFrom),
          constant(AddressLimit));
      i64 Stride = strideOf(Each.Base);
      const SCEV *Distance =
          Evolution.getMulExpr(Repeats, constant(std::abs(Stride)));
      Begin = cast<SCEVAddRecExpr>(Each.Base)->getStart();
      if (Stride < 0)
        Begin = Evolution.getMinusSCEV(Begin, Distance);
      Size = Evolution.getAddExpr(Size, Distance);
    }
    Begin = Evolution.getAddExpr(Begin, constant(Each.Low));
    return spanOf(Each, Expander.expandCodeFor(Begin, nullptr, Each.Before),
                  Expander.expandCodeFor(Size, nullptr, Each.Before));
  }

  ReversePostOrderTraversal<Function *> Order;
  DominatorTree &Tree;
  LoopInfo &Loops;
  ScalarEvolution &Evolution;
  SCEVExpander Expander;
  function_ref<bool(const Instruction &)> Drops;
  SmallPtrSet<Loop *, 8> Dropping;
  std::vector<Group> Groups;
};

} // namespace

std::vector<Span> planSpans(Function &F, FunctionAnalysisManager &Analyses,
                            function_ref<bool(const Instruction &)> Drops) {
  return Planner(F, Analyses, Drops).plan();
}

} // namespace mvx
