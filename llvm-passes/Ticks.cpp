// Lets the host stop a gate that recovers when it runs too long. Its members
// count the turns of their loops and their recursive calls, and ask now and
// then. The count is the same in every variant, which a timer's would not be.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

static void emitTick(Instruction *Before) {
  constexpr u64 FuelField = offsetof(Segment, Fuel);
  IRBuilder<> B(Before);
  Value *Left = B.CreateSub(loadField(B, FuelField), B.getInt64(1));
  storeField(B, FuelField, Left);
  IRBuilder<> Cold(rarely(B, B.CreateIsNull(Left)));
  callSparing(Cold, "__mvx_tick");
}

static FunctionSet recursiveFunctions(llvm::Module &M) {
  FunctionSet Found;
  CallGraph Graph(M);
  for (auto Component = scc_begin(&Graph); !Component.isAtEnd(); ++Component)
    for (CallGraphNode *Node : *Component)
      if (Component.hasCycle() || any_of(*Node, [&](auto &Call) {
            return Call.first && *Call.first &&
                   cast<CallBase>(*Call.first)->isIndirectCall();
          }))
        Found.insert(Node->getFunction());
  return Found;
}

PreservedAnalyses TicksPass::run(llvm::Module &M,
                                 ModuleAnalysisManager & /*AM*/) {
  SetVector<Function *> Timed = membersReachedFrom(recoveringGates(M));
  if (Timed.empty())
    return PreservedAnalyses::all();
  FunctionSet Recursive = recursiveFunctions(M);
  for (Function *F : Timed) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Edges;
    FindFunctionBackedges(*F, Edges);
    SmallSetVector<Instruction *, 8> Places;
    for (auto [Latch, Header] : Edges)
      Places.insert(&*const_cast<BasicBlock *>(Header)->getFirstInsertionPt());
    if (Recursive.contains(F)) {
      gatherFixedLocals(*F);
      Places.insert(&*F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    }
    for (Instruction *Place : Places)
      emitTick(Place);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
