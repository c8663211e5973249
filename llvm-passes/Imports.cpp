// An image knows no address of the host. This pass makes members load each one
// from the table in their segment, where a function's is already encoded.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace mvx {
namespace {

/// The symbols that \p F names within constant expressions.
SmallVector<Constant *> symbolsInConstants(Function &F) {
  SmallSetVector<Constant *, 16> Seen;
  auto AddOperands = [&](User &Parent) {
    for (Value *Operand : Parent.operands())
      if (isa<ConstantExpr, ConstantAggregate>(Operand) ||
          (isa<GlobalValue>(Operand) && isa<Constant>(Parent)))
        Seen.insert(cast<Constant>(Operand));
  };
  for (Instruction *I : instructionsOf(F))
    AddOperands(*I);
  SmallVector<Constant *> Symbols;
  for (size_t I = 0; I < Seen.size(); ++I) {
    if (isa<GlobalValue>(Seen[I]))
      Symbols.push_back(Seen[I]);
    else
      AddOperands(*Seen[I]);
  }
  return Symbols;
}

class Importer {
public:
  void run(Function &F) {
    MapVector<GlobalValue *, SmallVector<Use *>> Uses;
    for (Instruction *I : instructionsOf(F))
      for (Use &Operand : I->operands()) {
        auto *Call = dyn_cast<CallBase>(I);
        if (auto *Symbol = dyn_cast<GlobalValue>(Operand);
            Symbol && !(Call && Call->isCallee(&Operand)) &&
            !belongsToImage(Symbol))
          Uses[Symbol].push_back(&Operand);
      }
    if (Uses.empty())
      return;

    DominatorTree Tree(F);
    LoopInfo Loops(Tree);
    for (auto &[Symbol, All] : Uses) {
      // Uses that lead to accesses share a load, so that they can share checks
      // too. The others are mostly on cold paths.
      SmallVector<Use *> Shared;
      for (Use *Each : All) {
        if (isa<LoadInst, StoreInst, GetElementPtrInst, PHINode>(
                Each->getUser()) &&
            !isa<Function>(Symbol) &&
            Tree.isReachableFromEntry(placeOf(*Each)->getParent()))
          Shared.push_back(Each);
        else if (Each->get() == Symbol)
          replaceUse(*Each, load(*Symbol, placeOf(*Each)));
      }
      if (Shared.empty())
        continue;
      Value *Address = load(*Symbol, sharedPlace(Shared, Tree, Loops));
      for (Use *Each : Shared)
        Each->set(Address);
    }
  }

  void emit(llvm::Module &M) const {
    SmallVector<Constant *> Fields;
    for (const auto &[Symbol, Index] : Indices) {
      Fields.push_back(Symbol);
      Fields.push_back(ConstantInt::get(Type::getInt64Ty(M.getContext()),
                                        isa<Function>(Symbol)));
    }
    createWordTable(M, symbol::Imports, Fields);
  }

private:
  static Instruction *sharedPlace(ArrayRef<Use *> Uses, DominatorTree &Tree,
                                  LoopInfo &Loops) {
    Instruction *Place = placeOf(*Uses.front());
    for (Use *Each : Uses.drop_front())
      Place = Tree.findNearestCommonDominator(Place, placeOf(*Each));
    while (Loop *Around = Loops.getLoopFor(Place->getParent()))
      Place = Tree[Around->getHeader()]->getIDom()->getBlock()->getTerminator();
    return Place;
  }

  Value *load(GlobalValue &Symbol, Instruction *Place) {
    u64 Index = Indices.insert({&Symbol, Indices.size()}).first->second;
    IRBuilder<> B(Place);
    LoadInst *Word =
        loadField(B, sizeof(Segment) + sizeof(Tables) + Index * WordSize);
    Word->setMetadata(LLVMContext::MD_invariant_load,
                      MDNode::get(B.getContext(), {}));
    return B.CreateIntToPtr(Word, Symbol.getType(), Symbol.getName());
  }

  MapVector<GlobalValue *, u64> Indices;
};

} // namespace

PreservedAnalyses ImportsPass::run(llvm::Module &M,
                                   ModuleAnalysisManager & /*AM*/) {
  Importer Imports;
  for (Function *F : members(M)) {
    convertUsersOfConstantsToInstructions(symbolsInConstants(*F), F,
                                          /*RemoveDeadConstants=*/false);
    Imports.run(*F);
  }
  Imports.emit(M);
  return PreservedAnalyses::none();
}

} // namespace mvx
