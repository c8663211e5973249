// A narrow store can leave a stale pointer's bytes as they were. Its mark would
// still count, and a follower would see that byte masked.

#include "llvm-passes/MarksLocals.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace mvx::marks {

bool escapes(const Value &Object) {
  return any_of(Object.uses(), [](const Use &Operand) {
    const auto *By = cast<Instruction>(Operand.getUser());
    if (isa<GetElementPtrInst>(By))
      return escapes(*By);
    if (isa<StoreInst>(By))
      return Operand.getOperandNo() != StoreInst::getPointerOperandIndex();
    if (isa<MemIntrinsic>(By))
      return Operand.getOperandNo() != 0;
    // The runtime copies a gate's words; no variant reads them in place.
    if (const auto *Call = dyn_cast<CallBase>(By);
        Call && Call->getCalledOperand()->getName() == "__mvx_enter")
      return false;
    return !isa<LoadInst, ICmpInst, VAStartInst, VAEndInst>(By) &&
           !By->isLifetimeStartOrEnd();
  });
}

/// The last instruction that is at or before every use of \p Object, or null.
static Instruction *beforeAllUses(Value &Object,
                                  const DominatorTree &Dominators) {
  Instruction *Common = nullptr;
  for (Use &Operand : Object.uses()) {
    auto *By = cast<Instruction>(Operand.getUser());
    if (By->isLifetimeStartOrEnd() || !Dominators.isReachableFromEntry(Operand))
      continue;
    if (isa<GetElementPtrInst>(By))
      By = beforeAllUses(*By, Dominators);
    else if (auto *Phi = dyn_cast<PHINode>(By))
      By = Phi->getIncomingBlock(Operand)->getTerminator();
    if (By)
      Common = Common ? Dominators.findNearestCommonDominator(Common, By) : By;
  }
  return Common;
}

Instruction *latestPlace(AllocaInst &Local, Instruction *Start,
                         const DominatorTree &Dominators,
                         const CycleInfo &Cycles) {
  Instruction *Place = beforeAllUses(Local, Dominators);
  if (!Place || !Dominators.dominates(Start->getPrevNode(), Place))
    return Start;
  for (BasicBlock *Block = Place->getParent(); Block != Start->getParent();
       Block = Place->getParent()) {
    const Cycle *Around = Cycles.getCycle(Block);
    if (!Around ||
        (Around->isReducible() && Around->contains(Start->getParent())))
      break;
    Place = Dominators.getNode(Block)->getIDom()->getBlock()->getTerminator();
  }
  return Place;
}

/// Unoptimised code has every variable in memory, where a number must not find
/// the mark of a dead frame. Clearing them one by one would be slow.
static void clearFrame(Function &F, Runtime &Emit) {
  Emit.SetInsertPointPastAllocas(&F);
  Value *Bottom = Emit.CreateStackSave();
  Value *Top = Emit.CreateIntrinsic(Emit.getPtrTy(),
                                    Intrinsic::addressofreturnaddress, {});
  Emit.call("clear",
            {Bottom, Emit.CreatePtrDiff(Emit.getInt8Ty(), Top, Bottom)});
}

void clearLocals(Function &F, const DominatorTree &Dominators, Runtime &Emit) {
  const bool WholeFrame =
      F.hasOptNone() && any_of(F.getEntryBlock(), IsaPred<AllocaInst>);
  // The first instruction of each lifetime.
  MapVector<AllocaInst *, SmallVector<Instruction *, 1>> Locals;
  for (const DomTreeNode *Node : depth_first(Dominators.getRootNode())) {
    for (Instruction &Each : *Node->getBlock()) {
      if (auto *Local = dyn_cast<AllocaInst>(&Each);
          Local && !(WholeFrame && Local->isStaticAlloca()) && escapes(*Local))
        Locals.insert({Local, {}});
      auto *Marker = dyn_cast<IntrinsicInst>(&Each);
      if (!Marker || Marker->getIntrinsicID() != Intrinsic::lifetime_start)
        continue;
      if (auto *Found =
              Locals.find(findAllocaForValue(Marker->getArgOperand(1)));
          Found != Locals.end())
        Found->second.push_back(Marker->getNextNode());
    }
  }
  if (WholeFrame)
    clearFrame(F, Emit);
  if (Locals.empty())
    return;

  CycleInfo Cycles;
  Cycles.compute(F);
  // After a longjmp, any place can be reached again.
  const bool MayDelay = !F.callsFunctionThatReturnsTwice();
  for (auto &[Local, Starts] : Locals) {
    if (Starts.empty()) {
      Instruction *Next = Local->getNextNode();
      while (isa<AllocaInst>(Next))
        Next = Next->getNextNode();
      Starts.push_back(Next);
    }
    if (MayDelay && Starts.size() == 1)
      Starts.front() = latestPlace(*Local, Starts.front(), Dominators, Cycles);
    for (Instruction *Start : Starts) {
      Emit.SetInsertPoint(Start);
      Value *Count =
          Emit.CreateZExtOrTrunc(Local->getArraySize(), Emit.getInt64Ty());
      Value *Each = Emit.getInt64(
          F.getDataLayout().getTypeAllocSize(Local->getAllocatedType()));
      Emit.call("clear", {Local, Emit.CreateMul(Count, Each)});
    }
  }
}

} // namespace mvx::marks
