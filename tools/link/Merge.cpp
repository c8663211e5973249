// Moves the members out of their units, and makes gates of those that the host
// could come to call.

#include "tools/link/Merge.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Unit.h"
#include "llvm-passes/Words.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/IRMover.h"

using namespace llvm;

namespace mvx {

std::unique_ptr<llvm::Module> createModuleLike(const llvm::Module &Model,
                                               StringRef Name) {
  auto Created = std::make_unique<llvm::Module>(Name, Model.getContext());
  Created->setTargetTriple(Model.getTargetTriple());
  Created->setDataLayout(Model.getDataLayout());
  return Created;
}

bool needsPromotion(const Function &Member) {
  // What touches no memory and calls nothing cannot be led astray.
  return any_of(instructions(Member), [](const Instruction &I) {
    return I.mayReadOrWriteMemory() || isa<CallBase>(I);
  });
}

void Merged::bindCalls() const {
  for (Function *F : members(*IR))
    for (Instruction &I : instructions(*F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && calleeOf(*Call))
        if (auto Copy = Copies.find(calleeOf(*Call)->getName());
            Copy != Copies.end())
          Call->setCalledOperand(IR->getFunction(Copy->second));
}

namespace {

std::string sourcePlace(const Function &F) {
  const DISubprogram *Source = F.getSubprogram();
  return Source ? (Source->getFilename() + ":" + Twine(Source->getLine())).str()
                : "<unknown>";
}

/// Works with names, because moving a unit destroys its objects.
class Merger {
public:
  Merger(Program &Whole, const Reach &Found) : Whole(Whole), Found(Found) {
    for (const Unit &Each : Whole.Units)
      Identities[Each.IR.get()] = Each.Identity;
    Result.IR = createModuleLike(*Whole.Units.front().IR, "compartment");
  }

  Expected<Merged> run() {
    noteNames();
    DenseMap<const llvm::Module *, std::vector<GlobalValue *>> Wanted;
    for (GlobalObject *Member : make_first_range(Found.Members)) {
      auto *Variable = dyn_cast<GlobalVariable>(Member);
      if (!Variable || holdsLabels(*Variable) ||
          (Variable->isConstant() && Variable->hasDefinitiveInitializer()))
        Wanted[Member->getParent()].push_back(Member);
    }
    IRMover Mover(*Result.IR);
    for (Unit &Each : Whole.Units)
      if (auto Members = Wanted.find(Each.IR.get()); Members != Wanted.end())
        if (Error Failure = move(Mover, Each, Members->second))
          return Failure;

    resolveAliases();
    separateCopies();
    addGates();
    Result.bindCalls();
    return std::move(Result);
  }

private:
  struct NamedGate {
    std::string Stub, Body, Handler, Descriptor;
  };

  std::string linkName(const GlobalValue &Symbol, StringRef Suffix = "") const {
    std::string Name = (Symbol.getName() + Suffix).str();
    return Symbol.hasLocalLinkage()
               ? exportedName(Name, Identities.lookup(Symbol.getParent()))
               : Name;
  }

  /// Whether a pointer to \p F can come into being.
  bool needsRoute(const Function &F) const {
    return Whole.isAddressTaken(F) ||
           (F.hasExternalLinkage() && !F.hasHiddenVisibility());
  }

  void noteNames() {
    for (Function *Stub : Found.Gates) {
      Gates.push_back({linkName(*Stub),
                       linkName(*partOfGate(*Stub, symbol::BodySuffix)),
                       linkName(*partOfGate(*Stub, symbol::HandlerSuffix)),
                       linkName(*Stub, symbol::GateSuffix)});
      Generated.insert(Gates.back().Body);
      Generated.insert(Gates.back().Handler);
      if (needsRoute(*Stub))
        Routed.push_back(Gates.back().Stub);
      if (Whole.isAddressTaken(*Stub))
        Pointed.push_back(Gates.back().Stub);
    }
    for (GlobalObject *Member : make_first_range(Found.Members)) {
      auto *F = dyn_cast<Function>(Member);
      if (!F || Generated.contains(linkName(*F)))
        continue;
      if (needsRoute(*F))
        Routed.push_back(linkName(*F));
      if (Whole.isAddressTaken(*F))
        Pointed.push_back(linkName(*F));
      if (Found.Stored.contains(F) && needsPromotion(*F))
        Promoted.push_back(linkName(*F));
    }
    for (const Unit &Each : Whole.Units)
      noteReferences(*Each.IR);
  }

  void noteReferences(llvm::Module &IR) {
    for (GlobalValue &Symbol : IR.global_values()) {
      GlobalObject *Definition = Whole.definitionOf(Symbol);
      auto *F = dyn_cast_or_null<Function>(Definition);
      if (F && linkName(*F) != linkName(Symbol) &&
          (Found.Members.contains(F) || F->hasFnAttribute(attr::Gate) ||
           Symbol.hasLocalLinkage()))
        Aliases[linkName(Symbol)] = linkName(*F);
      // What the program defines for itself is not the table's function.
      auto *Named = dyn_cast<Function>(&Symbol);
      if ((F && !Found.Members.contains(F) && !F->hasFnAttribute(attr::Gate)) ||
          (Named && Whole.isTrusted(*Named)))
        Result.Trusted.insert(linkName(Symbol));
    }
  }

  Error move(IRMover &Mover, Unit &From, ArrayRef<GlobalValue *> Members) {
    llvm::Module &IR = *From.IR;
    if (From.LinkedTwice && any_of(IR.globals(), [](GlobalVariable &Each) {
          return Each.hasLocalLinkage() && !Each.isConstant();
        }))
      return createStringError(
          IR.getSourceFileName() +
          " is linked twice, so its static variables cannot be told apart; "
          "link it once");

    for (GlobalValue &Symbol : IR.global_values())
      if (Symbol.hasLocalLinkage()) {
        Symbol.setName(linkName(Symbol));
        Symbol.setLinkage(GlobalValue::ExternalLinkage);
        Symbol.setVisibility(GlobalValue::HiddenVisibility);
      }
    for (GlobalValue *Member : Members) {
      cast<GlobalObject>(Member)->setComdat(nullptr);
      Member->setLinkage(GlobalValue::ExternalLinkage);
    }
    // Units may disagree on these, and the images need none of them.
    for (NamedMDNode &Node : make_early_inc_range(IR.named_metadata()))
      if (Node.getName() != "llvm.dbg.cu")
        IR.eraseNamedMetadata(&Node);
    IR.setTargetTriple(Result.IR->getTargetTriple());
    return Mover.move(std::move(From.IR), Members, nullptr,
                      /*IsPerformingImport=*/false);
  }

  void resolveAliases() {
    for (const auto &[Name, Target] : Aliases) {
      GlobalValue *Alias = Result.IR->getNamedValue(Name);
      if (!Alias)
        continue;
      if (GlobalValue *Known = Result.IR->getNamedValue(Target)) {
        Alias->replaceAllUsesWith(Known);
        Alias->eraseFromParent();
      } else {
        Alias->setName(Target);
      }
    }
  }

  void separateCopies() {
    llvm::Module &IR = *Result.IR;
    // The host's variable is the real one; its contents are here for folding.
    for (GlobalVariable &Variable : IR.globals())
      if (!Variable.isDeclaration())
        Variable.setLinkage(holdsLabels(Variable)
                                ? GlobalValue::InternalLinkage
                                : GlobalValue::AvailableExternallyLinkage);
    for (Function *Copy : members(IR)) {
      std::string Name = Copy->getName().str();
      if (!Generated.contains(Name)) {
        Copy->setName(Name + ".mvx.copy");
        Function *Address = declare(Name, *Copy);
        Address->setVisibility(Copy->getVisibility());
        Copy->replaceUsesWithIf(Address, [](Use &Each) {
          return !isa<BlockAddress>(Each.getUser());
        });
        Result.Copies[Name] = Copy->getName();
      }
      Copy->setLinkage(GlobalValue::InternalLinkage);
    }
  }

  Function *declare(StringRef Name, const Function &Like) const {
    auto *Declared = cast<Function>(
        Result.IR->getOrInsertFunction(Name, Like.getFunctionType())
            .getCallee());
    Declared->setCallingConv(Like.getCallingConv());
    return Declared;
  }

  Function &copyOf(StringRef Name) const {
    return *Result.IR->getFunction(Result.Copies.lookup(Name));
  }

  void addGates() {
    llvm::Module &IR = *Result.IR;
    for (const NamedGate &Each : Gates) {
      Result.Copies[Each.Stub] = Each.Body;
      Result.Gates.push_back({sourceName(Each.Stub),
                              sourcePlace(copyOf(Each.Stub)), Each.Descriptor,
                              IR.getFunction(Each.Handler),
                              gateSignature(copyOf(Each.Stub))});
      if (Attribute Recover = copyOf(Each.Stub).getFnAttribute(attr::Recover);
          Recover.isValid())
        Recover.getValueAsString().getAsInteger(
            10, Result.Gates.back().Recovery.emplace());
    }
    for (const std::string &Name : Promoted) {
      Function &Body = copyOf(Name);
      if (!checkWordLimit(gateSignature(Body), Body, {}))
        continue;
      std::string Descriptor = Name + symbol::GateSuffix.str();
      Result.Gates.push_back({sourceName(Name), sourcePlace(Body), Descriptor,
                              createHandler(Body, Name + symbol::HandlerSuffix),
                              gateSignature(Body)});
      Function *Stub = createStub(
          Body,
          IR.getOrInsertGlobal(Descriptor, Type::getInt8Ty(IR.getContext())),
          nullptr, nullptr);
      Stub->setName(Name + ".mvx.stub");
      Stub->addFnAttr(attr::Host);
      Result.Promotions.push_back(
          {sourceName(Name), declare(Name, Body), Stub});
    }
    for (const std::string &Name : Routed)
      Result.Destinations.push_back(
          {declare(Name, copyOf(Name)), &copyOf(Name), OpaqueRow});
    for (const std::string &Name : Pointed)
      copyOf(Name).addFnAttr(attr::AddressTaken);
  }

  Program &Whole;
  const Reach &Found;
  Merged Result;
  DenseMap<const llvm::Module *, u64> Identities;
  std::vector<NamedGate> Gates;
  StringSet<> Generated;
  std::vector<std::string> Routed;
  std::vector<std::string> Pointed; ///< Those whose address some unit takes.
  std::vector<std::string> Promoted;
  std::map<std::string, std::string> Aliases;
};

} // namespace

Expected<Merged> merge(Program &Whole, const Reach &Found) {
  return Merger(Whole, Found).run();
}

} // namespace mvx
