// Records which slots each indirect call reads its target from, and what may be
// put in each slot, so that the link step can tell which functions a
// compartment calls through pointers.
//
// Runs on unoptimised IR, which still has struct types and field indices. The
// record only feeds a warning: it may miss a flow or invent one, and ignores
// order and the identity of objects.

#include "llvm-passes/Slots.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/DJB.h"

#include <map>
#include <set>

using namespace llvm;

namespace mvx {

std::string slotSymbol(const GlobalValue &Symbol) {
  std::string Name = Symbol.getName().str();
  if (Symbol.hasLocalLinkage())
    Name += '\t' + utohexstr(djbHash(Symbol.getParent()->getSourceFileName()));
  return Name;
}

std::optional<std::string> slotBehind(StringRef Slot) {
  switch (kindOf(Slot)) {
  case SlotKind::AddressOf:
    return detailOf(Slot).str();
  case SlotKind::Function:
  case SlotKind::Behind:
    return std::nullopt;
  default:
    return slotName(SlotKind::Behind, Slot);
  }
}

static std::string symbolSlot(SlotKind Kind, const GlobalValue &Symbol) {
  return slotName(Kind, slotSymbol(Symbol));
}

static std::string parameterSlot(const GlobalValue &F, unsigned Index) {
  return slotName(SlotKind::Parameter, Twine(Index) + " " + slotSymbol(F));
}

/// Null unless \p T is a struct or class: a union's members share one slot.
static StructType *asRecord(Type *T) {
  auto *Record = dyn_cast<StructType>(T);
  return Record && Record->hasName() && Record->getNumElements() != 0 &&
                 !Record->getName().starts_with("union.")
             ? Record
             : nullptr;
}

static std::string fieldSlot(StructType &Record, unsigned Index,
                             const DataLayout &Layout) {
  // Clang appends `.base` and numbers, which differ from unit to unit.
  auto [Keyword, Rest] = (Record.hasName() ? Record.getName() : "").split('.');
  uint64_t Offset = Layout.getStructLayout(&Record)->getElementOffset(Index);
  return slotName(SlotKind::Field, Twine(Offset) + " " + Keyword +
                                       (Rest.empty() ? "" : " ") +
                                       Rest.split('.').first);
}

static Type *elementOf(Type *T) {
  while (T->isArrayTy())
    T = T->getArrayElementType();
  return T;
}

/// Programs keep code pointers in integers too.
static bool isWord(const Type *T) {
  return T->isPointerTy() || T->isIntegerTy(64);
}

/// Releasing a shared_ptr is a virtual call, but one that only destroys.
static bool countsReferences(const GlobalValue &Symbol) {
  return Symbol.getName().contains("_Sp_counted_");
}

/// Clang loads a vtable from the very value that it then passes as `this`.
static std::optional<uint64_t> virtualIndex(const CallBase &Call) {
  const auto *Target = dyn_cast<LoadInst>(Call.getCalledOperand());
  const auto *Entry =
      Target ? dyn_cast<GEPOperator>(Target->getPointerOperand()) : nullptr;
  if (!Entry || Entry->getNumIndices() != 1)
    return std::nullopt;
  const auto *Table = dyn_cast<LoadInst>(Entry->getPointerOperand());
  const auto *Index = dyn_cast<ConstantInt>(Entry->getOperand(1));
  if (!Table || !Index || !Call.hasArgument(Table->getPointerOperand()))
    return std::nullopt;
  return Index->getZExtValue();
}

namespace {

using SlotSet = std::set<std::string>;

/// What an address shows of the memory that it points to.
struct Place {
  Value *Base;
  std::string Field; ///< The innermost one; empty if there is none.
  bool IsTable = false;
};

Place locate(Value *Address, const DataLayout &Layout) {
  Place Found{Address, ""};
  Type *Pointee = nullptr;
  while (auto *Step = dyn_cast<GEPOperator>(Found.Base)) {
    bool Settled = !Found.Field.empty();
    for (auto It = gep_type_begin(Step); It != gep_type_end(Step); ++It)
      if (!Settled && It.isStruct() && asRecord(It.getStructType()))
        Found.Field = fieldSlot(
            *It.getStructType(),
            cast<Constant>(It.getOperand())->getUniqueInteger().getZExtValue(),
            Layout);
    if (!Pointee)
      Pointee = Step->getResultElementType();
    Found.IsTable |= Step->getSourceElementType()->isArrayTy();
    Found.Base = Step->getPointerOperand();
  }
  if (auto *Call = dyn_cast<IntrinsicInst>(Found.Base);
      Call && Call->getIntrinsicID() == Intrinsic::threadlocal_address)
    Found.Base = Call->getArgOperand(0);
  if (auto *Variable = dyn_cast<GlobalVariable>(Found.Base);
      Variable && !Pointee) {
    Pointee = Variable->getValueType();
    Found.IsTable = Pointee->isAggregateType();
  }
  if (!Pointee)
    return Found;
  Found.IsTable &= isWord(elementOf(Pointee)) ||
                   (Pointee->isStructTy() && !asRecord(Pointee));
  // A constant address does not spell out the steps to a first field.
  while (StructType *Record = asRecord(elementOf(Pointee))) {
    Found.Field = fieldSlot(*Record, 0, Layout);
    Pointee = Record->getElementType(0);
  }
  return Found;
}

/// Follows values back to slots, through the local variables of a function.
class Tracer {
public:
  explicit Tracer(Function &F) : Layout(F.getDataLayout()) {
    for (Instruction &I : instructions(F))
      noteLocals(I);
  }

  SlotSet sourcesOf(Value *Root) {
    SlotSet Sources;
    SmallSetVector<Value *, 8> Pending;
    Pending.insert(Root);
    for (size_t I = 0; I < Pending.size(); ++I)
      step(Pending[I], Sources, Pending);
    return Sources;
  }

  /// Empty for a local variable, which is looked through instead.
  SlotSet slotsOf(const Place &At) {
    SlotSet Slots;
    if (!At.Field.empty())
      Slots.insert(At.Field);
    if (auto *Variable = dyn_cast<GlobalVariable>(At.Base)) {
      Slots.insert(symbolSlot(SlotKind::Global, *Variable));
    } else if (Slots.empty() && !isa<AllocaInst>(At.Base) && !Indirect) {
      Indirect = true;
      for (const std::string &Pointer : sourcesOf(At.Base))
        if (std::optional<std::string> Table = slotBehind(Pointer))
          Slots.insert(*Table);
      Indirect = false;
    }
    return Slots;
  }

private:
  struct Local {
    SmallVector<Value *, 2> Stored;
    /// A table's initialiser, which is copied in whole.
    GlobalVariable *Copied = nullptr;
    /// Most pointers do. Leaving them out is what keeps the record small.
    bool PointsToData = false;
  };

  void noteAccess(Value *Pointer, Type *Accessed) {
    if (auto *Load = dyn_cast<LoadInst>(Pointer);
        Load && !isWord(elementOf(Accessed)) &&
        isa<AllocaInst>(Load->getPointerOperand()))
      Locals[Load->getPointerOperand()].PointsToData = true;
  }

  void noteLocals(Instruction &I) {
    if (auto *Step = dyn_cast<GetElementPtrInst>(&I)) {
      noteAccess(Step->getPointerOperand(), Step->getSourceElementType());
    } else if (auto *Load = dyn_cast<LoadInst>(&I)) {
      noteAccess(Load->getPointerOperand(), Load->getType());
    } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
      Place At = locate(Store->getPointerOperand(), Layout);
      if (At.Field.empty() && isa<AllocaInst>(At.Base))
        Locals[At.Base].Stored.push_back(Store->getValueOperand());
    } else if (auto *Copy = dyn_cast<MemCpyInst>(&I);
               Copy && isa<AllocaInst>(Copy->getDest())) {
      if (auto *Table = dyn_cast<GlobalVariable>(Copy->getSource()))
        Locals[Copy->getDest()].Copied = Table;
    }
  }

  void step(Value *V, SlotSet &Sources, SmallSetVector<Value *, 8> &Pending) {
    if (isa<Function>(V)) {
      Sources.insert(symbolSlot(SlotKind::Function, *cast<Function>(V)));
    } else if (auto *Given = dyn_cast<Argument>(V)) {
      Sources.insert(parameterSlot(*Given->getParent(), Given->getArgNo()));
    } else if (auto *Call = dyn_cast<CallBase>(V)) {
      if (Function *F = Call->getCalledFunction(); F && !F->isIntrinsic())
        Sources.insert(symbolSlot(SlotKind::Result, *F));
    } else if (auto *Load = dyn_cast<LoadInst>(V)) {
      Place At = locate(Load->getPointerOperand(), Layout);
      Sources.merge(slotsOf(At));
      auto Known = Locals.find(At.Base);
      if (!At.Field.empty() || Known == Locals.end() ||
          Known->second.PointsToData)
        return;
      Pending.insert(Known->second.Stored.begin(), Known->second.Stored.end());
      if (Known->second.Copied)
        Sources.insert(symbolSlot(SlotKind::Global, *Known->second.Copied));
    } else if (isa<GlobalVariable, GEPOperator>(V)) {
      if (Place At = locate(V, Layout); At.IsTable)
        for (const std::string &Table : slotsOf(At))
          Sources.insert(slotName(SlotKind::AddressOf, Table));
    } else if (isa<PHINode, SelectInst, CastInst, ExtractValueInst, GlobalAlias,
                   ConstantExpr, ConstantAggregate>(V)) {
      Pending.insert(cast<User>(V)->value_op_begin(),
                     cast<User>(V)->value_op_end());
    }
  }

  const DataLayout &Layout;
  DenseMap<Value *, Local> Locals;
  /// Whether the pointer to a table is being traced, which must not recurse.
  bool Indirect = false;
};

class Recorder {
public:
  explicit Recorder(Module &M) : M(M) {}

  void run() {
    for (Function &F : M)
      if (!F.isDeclaration())
        recordFunction(F);
    for (GlobalAlias &Alias : M.aliases())
      if (auto *F = dyn_cast_or_null<Function>(Alias.getAliaseeObject()))
        for (unsigned I : seq<unsigned>(F->arg_size()))
          Flows[parameterSlot(*F, I)].insert(parameterSlot(Alias, I));
    for (GlobalVariable &Variable : M.globals()) {
      if (!Variable.hasInitializer() || Variable.getName().starts_with("llvm."))
        continue;
      if (Variable.getName().starts_with("_ZTV"))
        recordVtables(Variable);
      else
        recordConstant(*Variable.getInitializer(),
                       symbolSlot(SlotKind::Global, Variable));
    }
    write();
  }

private:
  void recordFunction(Function &F) {
    Tracer Trace(F);
    auto SourcesOf = [&](Value *V) {
      return isWord(V->getType()) || V->getType()->isStructTy()
                 ? Trace.sourcesOf(V)
                 : SlotSet();
    };
    for (Instruction &I : instructions(F)) {
      if (auto *Store = dyn_cast<StoreInst>(&I)) {
        for (const std::string &Slot : Trace.slotsOf(
                 locate(Store->getPointerOperand(), M.getDataLayout())))
          Flows[Slot].merge(SourcesOf(Store->getValueOperand()));
      } else if (isa<ReturnInst>(I) && I.getNumOperands() != 0) {
        Flows[symbolSlot(SlotKind::Result, F)].merge(
            SourcesOf(I.getOperand(0)));
      } else if (auto *Call = dyn_cast<CallBase>(&I);
                 Call && !isa<IntrinsicInst>(Call)) {
        if (auto *Callee = dyn_cast<GlobalValue>(Call->getCalledOperand()))
          for (auto [Index, Given] : enumerate(Call->args()))
            Flows[parameterSlot(*Callee, Index)].merge(SourcesOf(Given));
        else if (Call->isIndirectCall() && !countsReferences(F))
          markCall(*Call, Trace);
      }
    }
  }

  void markCall(CallBase &Call, Tracer &Trace) const {
    std::optional<uint64_t> Index = virtualIndex(Call);
    std::string Slots =
        Index ? slotName(SlotKind::Virtual, Twine(*Index))
              : join(Trace.sourcesOf(Call.getCalledOperand()), "\n");
    if (!Slots.empty() && !Call.hasFnAttr(attr::Slots))
      Call.addFnAttr(Attribute::get(M.getContext(), attr::Slots, Slots));
  }

  /// A class has a table for each base. Its entries count from the first
  /// function, after the offsets and the type information.
  void recordVtables(GlobalVariable &Group) {
    if (countsReferences(Group))
      return;
    for (Value *Table : Group.getInitializer()->operand_values()) {
      unsigned Index = 0;
      for (Value *Entry : cast<Constant>(Table)->operand_values()) {
        auto *F = dyn_cast<Function>(Entry->stripPointerCastsAndAliases());
        if (F)
          Flows[slotName(SlotKind::Virtual, Twine(Index))].insert(
              symbolSlot(SlotKind::Function, *F));
        Index += F || Index != 0;
      }
    }
  }

  void recordConstant(Constant &Part, const std::string &Slot) {
    if (isa<Function>(Part)) {
      Flows[Slot].insert(symbolSlot(SlotKind::Function, cast<Function>(Part)));
      return;
    }
    if (auto *Table = dyn_cast<GlobalVariable>(&Part)) {
      if (locate(Table, M.getDataLayout()).IsTable)
        Flows[Slot].insert(slotName(SlotKind::AddressOf,
                                    symbolSlot(SlotKind::Global, *Table)));
      return;
    }
    // These refer to a function without being its address.
    if (isa<BlockAddress, GlobalIFunc>(Part))
      return;
    auto *Struct = dyn_cast<StructType>(Part.getType());
    for (auto [Index, Operand] : enumerate(Part.operand_values())) {
      auto *Inner = cast<Constant>(Operand);
      if (isa<ConstantData>(Inner))
        continue;
      bool Named = asRecord(Part.getType());
      // Clang makes up a type for a struct with a union or bit-fields, and a
      // packed one for an array that ends in zeros. Only the offset is left.
      if (Named || (Struct && Struct->isLiteral() && !Struct->isPacked() &&
                    !asRecord(elementOf(Inner->getType()))))
        recordConstant(*Inner, fieldSlot(*Struct, Index, M.getDataLayout()));
      if (!Named)
        recordConstant(*Inner, Slot);
    }
  }

  void write() const {
    LLVMContext &Context = M.getContext();
    for (const auto &[Slot, Sources] : Flows) {
      SmallVector<Metadata *> Names{MDString::get(Context, Slot)};
      for (const std::string &Source : Sources)
        if (Source != Slot)
          Names.push_back(MDString::get(Context, Source));
      if (Names.size() > 1)
        M.getOrInsertNamedMetadata(md::Slots)->addOperand(
            MDNode::get(Context, Names));
    }
  }

  Module &M;
  /// Ordered, so that objects are reproducible.
  std::map<std::string, SlotSet> Flows;
};

} // namespace

PreservedAnalyses SlotsPass::run(Module &M, ModuleAnalysisManager & /*AM*/) {
  // Bitcode that was emitted earlier has a better record than it would get now.
  if (M.getNamedMetadata(md::Slots))
    return PreservedAnalyses::all();
  Recorder(M).run();
  PreservedAnalyses Kept;
  Kept.preserveSet<CFGAnalyses>();
  return Kept;
}

} // namespace mvx
