// Joins the slots that the units recorded, and follows them back from each
// indirect call in the compartment to the functions that were put there.

#include "tools/link/LeftOut.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Slots.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx {

/// The symbol of \p F or, for a thunk, of the method that it calls.
static std::string methodSymbol(const Function &F) {
  StringRef Name = GlobalValue::dropLLVMManglingEscape(F.getName());
  if (Name.consume_front("_ZTh"))
    return ("_Z" + Name.split('_').second).str();
  if (Name.consume_front("_ZTv"))
    return ("_Z" + Name.split('_').second.split('_').second).str();
  return Name.str();
}

/// They parse nothing, and an implicit one cannot be annotated.
static bool isDestructor(const Function &F) {
  std::string Symbol = methodSymbol(F);
  ItaniumPartialDemangler Demangler;
  return !Demangler.partialDemangle(Symbol.c_str()) && Demangler.isCtorOrDtor();
}

std::string listEntryFor(const Function &F) {
  std::string Symbol = methodSymbol(F);
  // Templates, lambdas and operators are only safe to name by their symbols.
  std::string Demangled = demangle(Symbol);
  StringRef Name = StringRef(Demangled).split('(').first;
  bool IsPlain =
      !Name.empty() && Demangled.find(")::") == std::string::npos &&
      !Name.ends_with("operator") &&
      all_of(Name, [](char C) { return isAlnum(C) || C == '_' || C == ':'; });
  return "fun:" + (IsPlain ? Name.str() : Symbol);
}

static std::string describeSlot(StringRef Slot) {
  auto Quoted = [](StringRef Symbol) {
    return "'" + sourceName(Symbol.split('\t').first) + "'";
  };
  StringRef Detail = detailOf(Slot);
  auto [Number, Owner] = Detail.split(' ');
  switch (kindOf(Slot)) {
  case SlotKind::Field:
    return ("the field at offset " + Number + " of '" + Owner + "'").str();
  case SlotKind::Virtual:
    return ("entry " + Detail + " of a vtable").str();
  case SlotKind::Parameter:
    return "a parameter of " + Quoted(Owner);
  case SlotKind::Result:
    return "the result of " + Quoted(Detail);
  case SlotKind::Behind:
    return "the table behind " + describeSlot(Detail);
  case SlotKind::AddressOf:
    return describeSlot(Detail);
  case SlotKind::Function:
  case SlotKind::Global:
    break;
  }
  return "the global " + Quoted(Detail);
}

/// One slot may hold functions of several types, as a union or a vtable does.
static bool canCall(const CallBase &Call, const Function &F, StringRef Slot) {
  FunctionType *Used = Call.getFunctionType();
  FunctionType *Defined = F.getFunctionType();
  if (kindOf(Slot) == SlotKind::Virtual)
    return Used == Defined;
  // C programs cast results away, and call without a prototype.
  return Used->isVarArg() || Defined->isVarArg() ||
         Used->params() == Defined->params();
}

namespace {

class SlotGraph {
public:
  SlotGraph(const Program &Whole, const Reach &Found)
      : Whole(Whole), Found(Found) {
    for (const Unit &Each : Whole.Units)
      addUnit(*Each.IR);
  }

  /// The functions outside the compartment that a member may find in \p Root.
  SetVector<const Function *> leftOutIn(StringRef Root) const {
    // The flag says that only members have passed the value along so far.
    // What they name themselves is in the compartment, so a function given to
    // such a parameter and yet left out was given by the host, for its own use.
    SetVector<std::pair<StringRef, unsigned>> Pending;
    StringSet<> Names;
    auto Visit = [&](StringRef Slot, bool AmongMembers) {
      Pending.insert({Names.insert(Slot).first->getKey(),
                      AmongMembers && isInnerParameter(Slot)});
    };
    SetVector<const Function *> Functions;
    Visit(Root, true);
    for (size_t I = 0; I < Pending.size(); ++I) {
      auto [Slot, AmongMembers] = Pending[I];
      for (StringRef Source : sourcesOf(Slot)) {
        if (kindOf(Source) != SlotKind::Function)
          Visit(Source, AmongMembers);
        else if (Function *F = Definitions.lookup(detailOf(Source));
                 F && !AmongMembers && isLeftOut(*F))
          Functions.insert(F);
      }
      if (kindOf(Slot) == SlotKind::Behind)
        for (StringRef Pointer : sourcesOf(detailOf(Slot)))
          if (std::optional<std::string> Table = slotBehind(Pointer))
            Visit(*Table, false);
      // An initialiser that has lost its type may be of this one.
      if (kindOf(Slot) == SlotKind::Field)
        Visit(Slot.take_front(Slot.find(' ') + 1), false);
    }
    return Functions;
  }

private:
  void addUnit(llvm::Module &IR) {
    for (GlobalValue &Symbol : concat<GlobalValue>(IR, IR.aliases()))
      if (auto *F = dyn_cast_or_null<Function>(Whole.definitionOf(Symbol)))
        Definitions[slotSymbol(Symbol)] = F;
    const NamedMDNode *Flows = IR.getNamedMetadata(md::Slots);
    if (!Flows)
      return;
    for (const MDNode *Flow : Flows->operands()) {
      auto Names = map_range(Flow->operands(), [](const MDOperand &Name) {
        return cast<MDString>(Name)->getString();
      });
      append_range(Sources[*Names.begin()], drop_begin(Names));
    }
  }

  ArrayRef<StringRef> sourcesOf(StringRef Slot) const {
    auto Known = Sources.find(Slot);
    return Known == Sources.end() ? ArrayRef<StringRef>() : Known->second;
  }

  /// Whether \p Slot is a parameter through which the host cannot enter.
  bool isInnerParameter(StringRef Slot) const {
    if (kindOf(Slot) != SlotKind::Parameter)
      return false;
    Function *F = Definitions.lookup(Slot.split(' ').second);
    return !F || !(F->hasFnAttribute(attr::Gate) || Found.Stored.contains(F));
  }

  bool isLeftOut(Function &F) const {
    if (Found.Members.contains(&F) || Found.Stops.contains(&F) ||
        isDestructor(F))
      return false;
    // Wherever a thunk runs, a gate or trusted method behind it is as meant.
    Function *Method = F.getParent()->getFunction(methodSymbol(F));
    auto *Target = dyn_cast_or_null<Function>(
        Method ? Whole.definitionOf(*Method) : nullptr);
    if (!Target)
      Target = &F;
    return !Target->hasFnAttribute(attr::Gate) && !Whole.isTrusted(*Target);
  }

  const Program &Whole;
  const Reach &Found;
  StringMap<Function *> Definitions;
  DenseMap<StringRef, SmallVector<StringRef, 2>> Sources;
};

} // namespace

static MapVector<StringRef, SmallVector<const CallBase *>>
callsBySlot(const Reach &Found) {
  MapVector<StringRef, SmallVector<const CallBase *>> Calls;
  for (const GlobalObject *Member : make_first_range(Found.Members))
    if (const auto *F = dyn_cast<Function>(Member))
      for (const Instruction &I : instructions(*F))
        if (const auto *Call = dyn_cast<CallBase>(&I);
            Call && Call->isIndirectCall() && Call->hasFnAttr(attr::Slots))
          for (StringRef Slot :
               split(Call->getFnAttr(attr::Slots).getValueAsString(), '\n'))
            Calls[Slot].push_back(Call);
  return Calls;
}

std::vector<LeftOutSlot> findLeftOut(const Program &Whole, const Reach &Found) {
  auto Calls = callsBySlot(Found);
  if (Calls.empty())
    return {};
  SlotGraph Graph(Whole, Found);
  std::vector<LeftOutSlot> Slots;
  for (const auto &[Slot, Through] : Calls) {
    LeftOutSlot Result{describeSlot(Slot), nullptr, {}};
    SetVector<const Function *> Candidates = Graph.leftOutIn(Slot);
    for (const CallBase *Call : Through)
      Candidates.remove_if([&](const Function *F) {
        if (!canCall(*Call, *F, Slot))
          return false;
        Result.Functions.push_back(F);
        Result.Call = Result.Call ? Result.Call : Call;
        return true;
      });
    sort(Result.Functions, [](const Function *A, const Function *B) {
      return std::pair(A->getName(), A->getParent()->getSourceFileName()) <
             std::pair(B->getName(), B->getParent()->getSourceFileName());
    });
    // A field of a global is two slots, which need only one warning.
    if (Result.Call && none_of(Slots, [&](const LeftOutSlot &Other) {
          return Other.Call == Result.Call &&
                 Other.Functions == Result.Functions;
        }))
      Slots.push_back(std::move(Result));
  }
  return Slots;
}

std::pair<StringRef, unsigned> LeftOutSlot::fileAndLine() const {
  // A call that stands for several has no line, but its function has.
  if (const DILocation *Place = Call->getDebugLoc())
    return {Place->getFilename(),
            Place->getLine() ? Place->getLine()
                             : Place->getScope()->getSubprogram()->getLine()};
  return {Call->getModule()->getSourceFileName(), 0};
}

static void warn(const LeftOutSlot &Slot, StringRef Output) {
  constexpr size_t MaxNamed = 4;
  size_t Count = Slot.Functions.size();
  auto [File, Line] = Slot.fileAndLine();
  WithColor::warning(errs(), "mvx")
      << File << (Line ? ":" + utostr(Line) : "") << ": '"
      << sourceName(Slot.Call->getFunction()->getName()) << "' calls through "
      << Slot.Slot << ", which may hold " << Count
      << (Count == 1 ? " function that runs" : " functions that run")
      << " unprotected, outside the compartment\n";
  for (const Function *F : ArrayRef(Slot.Functions).take_front(MaxNamed)) {
    std::string Entry = listEntryFor(*F);
    std::string Name = sourceName(F->getName());
    errs() << "    " << Entry << "=member"
           << (Entry == "fun:" + Name ? "" : " # " + Name) << '\n';
  }
  if (Count > MaxNamed)
    errs() << "    # and " << Count - MaxNamed << " more; see 'mvx explain "
           << Output << "'\n";
}

void warnOfLeftOut(ArrayRef<LeftOutSlot> Slots, StringRef Output) {
  for (const LeftOutSlot &Each : Slots)
    warn(Each, Output);
  if (!Slots.empty())
    WithColor::note(errs(), "mvx")
        << "to bring a function in, add its line to a list (-fmvx-list=FILE) "
           "or mark it mvx_member; if it is meant to stay out, write "
           "'=trusted' or mark it mvx_trusted\n";
}

} // namespace mvx
