// Walks from the gates through the units' bitcode.

#include "tools/link/Reach.h"
#include "llvm-passes/Names.h"
#include "runtime/protocol/CallOuts.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx {

Function *partOfGate(const Function &Stub, StringRef Suffix) {
  return Stub.getParent()->getFunction((Stub.getName() + Suffix).str());
}

/// Visits the symbols and labels in \p Value.
static void eachAddress(const Value *Root,
                        function_ref<void(Constant &)> Visit) {
  SmallSetVector<const Value *, 8> Seen;
  Seen.insert(Root);
  for (size_t I = 0; I < Seen.size(); ++I) {
    const Value *Each = Seen[I];
    if (isa<GlobalValue, BlockAddress>(Each))
      Visit(*const_cast<Constant *>(cast<Constant>(Each)));
    else if (const auto *Compound = dyn_cast<Constant>(Each))
      Seen.insert(Compound->value_op_begin(), Compound->value_op_end());
  }
}

bool holdsLabels(const GlobalObject &Table) {
  const auto *Variable = dyn_cast<GlobalVariable>(&Table);
  bool Found = false;
  if (Variable && Variable->hasInitializer())
    eachAddress(Variable->getInitializer(),
                [&](Constant &Each) { Found |= isa<BlockAddress>(Each); });
  return Found;
}

namespace {

class Walk {
public:
  explicit Walk(const Program &Whole) : Whole(Whole) {}

  Expected<Reach> run() {
    for (const Unit &Each : Whole.Units)
      for (Function &F : *Each.IR)
        if (F.hasFnAttribute(attr::Gate) && !F.isDeclaration() &&
            Whole.prevails(F)) {
          Found.Gates.push_back(&F);
          Found.Members.insert({partOfGate(F, symbol::BodySuffix), nullptr});
          Found.Members.insert({partOfGate(F, symbol::HandlerSuffix), nullptr});
        }
    if (Found.Gates.empty())
      return Found;

    for (const Unit &Each : Whole.Units) {
      for (Function &F : *Each.IR)
        if (F.hasFnAttribute(attr::Member))
          add(F, nullptr);
      for (GlobalVariable &Table : Each.IR->globals())
        if (Table.hasAttribute(attr::Member))
          add(Table, nullptr);
    }
    for (size_t I = 0; I < Found.Members.size(); ++I)
      if (Error Failure = visit(*Found.Members.begin()[I].first))
        return Failure;
    return Found;
  }

private:
  /// The program's own allocator serves the host and its threads as well.
  bool staysInHost(const Function &F) const {
    Role Does =
        F.hasLocalLinkage() ? Role::None : callOut(rowNamed(F.getName())).Does;
    return Whole.isTrusted(F) || F.hasFnAttribute(Attribute::Naked) ||
           Does == Role::Allocates || Does == Role::Releases ||
           Does == Role::Reallocates;
  }

  /// Returns the member that \p Symbol stands for, unless it is a gate.
  GlobalObject *add(GlobalValue &Symbol, GlobalObject *From) {
    GlobalObject *Definition = Whole.definitionOf(Symbol);
    if (!Definition)
      return nullptr;
    if (isa<GlobalIFunc>(Definition)) {
      if (Dispatched.insert(Definition).second)
        WithColor::warning(errs(), "mvx")
            << Definition->getParent()->getSourceFileName() << ": '"
            << sourceName(Definition->getName())
            << "' is chosen by a resolver when the program starts, so it runs "
               "outside the compartment; mark its versions mvx_untrusted to "
               "protect them\n";
      return nullptr;
    }
    if (auto *F = dyn_cast<Function>(Definition)) {
      if (F->hasFnAttribute(attr::Gate))
        return nullptr;
      if (staysInHost(*F)) {
        Found.Stops.insert({F, From});
        return nullptr;
      }
    }
    Found.Members.insert({Definition, From});
    return Definition;
  }

  /// Such a use cannot bring a code pointer into the compartment.
  bool onlyMovesData(const Use &Each, GlobalValue &Symbol) const {
    GlobalObject *Definition = Whole.definitionOf(Symbol);
    if (isa<Function>(Symbol) || (Definition && holdsLabels(*Definition)))
      return false;
    if (const auto *Load = dyn_cast<LoadInst>(Each.getUser()))
      return !Load->getType()->isPtrOrPtrVectorTy();
    return isa<StoreInst>(Each.getUser()) &&
           Each.getOperandNo() == StoreInst::getPointerOperandIndex();
  }

  void visitUse(const Use &Each, Function &In) {
    eachAddress(Each.get(), [&](Constant &Address) {
      auto *Symbol = dyn_cast<GlobalValue>(&Address);
      if (!Symbol || onlyMovesData(Each, *Symbol))
        return;
      auto *Member = dyn_cast_or_null<Function>(add(*Symbol, &In));
      const auto *Call = dyn_cast<CallBase>(Each.getUser());
      if (Member && !(Call && Call->isCallee(&Each)) &&
          !isa<ICmpInst>(Each.getUser()))
        Found.Stored.insert(Member);
    });
  }

  Error visit(GlobalObject &Member) {
    if (auto *Table = dyn_cast<GlobalVariable>(&Member)) {
      eachAddress(Table->getInitializer(), [&](Constant &Address) {
        if (auto *Symbol = dyn_cast<GlobalValue>(&Address))
          add(*Symbol, Table);
      });
      return Error::success();
    }
    auto &F = cast<Function>(Member);
    if (Error Failure = F.materialize())
      return Failure;
    for (Instruction &I : instructions(F))
      for (const Use &Operand : I.operands())
        if (isa<Constant>(Operand) && !isa<ConstantData>(Operand))
          visitUse(Operand, F);
    return Error::success();
  }

  const Program &Whole;
  Reach Found;
  SmallPtrSet<GlobalObject *, 4> Dispatched;
};

} // namespace

Expected<Reach> findCompartment(const Program &Whole) {
  return Walk(Whole).run();
}

} // namespace mvx
