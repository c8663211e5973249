// Decides from its root whether a word can be a code pointer. What is shown to
// be data costs nothing at run time, and can never be vouched for.

#include "llvm-passes/MarksWords.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace mvx::marks {

Tracer::Tracer(Function &F, const DominatorTree &Dominators,
               const TargetLibraryInfo &Library)
    : DL(F.getDataLayout()), Dominators(Dominators), Library(Library),
      Unoptimised(F.hasOptNone()) {}

bool Tracer::isLibraryCall(const CallBase &Call) const {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker())
    return false;
  LibFunc Which{};
  StringRef Name = Callee->getName();
  Name.consume_front("__isoc23_");
  return Library.getLibFunc(Name, Which) ||
         is_contained({"strtoimax", "strtoumax", "strtoq", "strtouq",
                       "strtol_l", "strtoll_l", "strtoul_l", "strtoull_l",
                       "wcstol", "wcstoll", "wcstoul", "wcstoull"},
                      Name);
}

static bool dereferences(const Use &Operand) {
  const User *By = Operand.getUser();
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(By))
    return Operand.getOperandNo() == 0;
  if (isa<StoreInst>(By))
    return Operand.getOperandNo() == StoreInst::getPointerOperandIndex();
  const auto *Call = dyn_cast<CallBase>(By);
  return Call && Call->isArgOperand(&Operand) &&
         Call->getParamDereferenceableBytes(Operand.getOperandNo()) != 0;
}

/// Whether the program reads or writes through \p Pointer whenever it reaches
/// \p At. A dereference on another path says nothing: `void *` can be either.
bool Tracer::isDereferenced(Value &Pointer, const Instruction &At) const {
  if (!Pointer.getType()->isPointerTy() || isa<Constant>(Pointer))
    return false;
  constexpr unsigned MaxUses = 64;
  unsigned Looked = 0;
  SmallVector<const Value *> Pending{&Pointer};
  while (!Pending.empty()) {
    for (const Use &Operand : Pending.pop_back_val()->uses()) {
      if (++Looked > MaxUses)
        return false;
      const auto *By = cast<Instruction>(Operand.getUser());
      if (isa<GetElementPtrInst>(By))
        Pending.push_back(By);
      else if (dereferences(Operand) &&
               Dominators.dominates(By->getParent(), At.getParent()))
        return true;
    }
  }
  return false;
}

/// The name of the type through which alias analysis sees an access.
static StringRef accessType(const Instruction &Access) {
  const MDNode *Tag = Access.getMetadata(LLVMContext::MD_tbaa);
  const auto *Type = Tag && Tag->getNumOperands() > 1
                         ? dyn_cast<MDNode>(Tag->getOperand(1))
                         : nullptr;
  const auto *Name = Type ? dyn_cast<MDString>(Type->getOperand(0)) : nullptr;
  return Name ? Name->getString() : "";
}

Source Tracer::classifyCall(const CallBase &Call, bool IsPointer) const {
  if (isa<IntrinsicInst>(Call))
    return Call.getIntrinsicID() == Intrinsic::load_relative ? Source::Pointer
                                                             : Source::Data;
  if (isLibraryCall(Call) || Call.hasRetAttr(Attribute::NoAlias) ||
      Call.getRetDereferenceableBytes() != 0)
    return Source::Data;
  return IsPointer ? Source::Pointer : Source::Integer;
}

Source Tracer::classify(Word Root) const {
  Value &Whole = *Root.Whole;
  if (auto *Address = dyn_cast<Constant>(&Whole))
    return namesFunction(*Address) ? Source::Pointer : Source::Data;
  bool IsPointer = any_of(fieldsOf(Whole.getType(), DL), [&](Field Each) {
    return Each.Offset == Root.Offset && Each.IsPointer;
  });
  Source Unknown = IsPointer ? Source::Pointer : Source::Integer;

  if (auto *Parameter = dyn_cast<Argument>(&Whole))
    return Parameter->hasPointeeInMemoryValueAttr() ||
                   Parameter->getDereferenceableBytes() != 0
               ? Source::Data
               : Unknown;

  auto &Made = cast<Instruction>(Whole);
  if (isDereferenced(Made, Made))
    return Source::Data;
  if (loadedThrough(Made)) {
    if (Made.hasMetadata(LLVMContext::MD_dereferenceable) ||
        accessType(Made) == "vtable pointer")
      return Source::Data;
    return IsPointer ? Source::LoadedPointer : Source::LoadedInteger;
  }
  if (auto *Call = dyn_cast<CallBase>(&Made))
    return classifyCall(*Call, IsPointer);
  if (isa<PHINode>(Made))
    return Source::Choice;
  if (auto *Select = dyn_cast<SelectInst>(&Made)) {
    bool ByLane = Select->getCondition()->getType()->isVectorTy();
    return !ByLane ||
                   DL.getTypeSizeInBits(Made.getType()->getScalarType()) == 64
               ? Source::Choice
               : Source::Data;
  }
  return isa<LoadInst, VAArgInst, ExtractElementInst, InsertElementInst,
             AddrSpaceCastInst>(Made)
             ? Unknown
             : Source::Data;
}

SmallVector<Word> Tracer::choicesOf(Word Root) const {
  if (auto *Select = dyn_cast<SelectInst>(Root.Whole))
    return {root({Select->getTrueValue(), Root.Offset}),
            root({Select->getFalseValue(), Root.Offset})};
  auto *Phi = cast<PHINode>(Root.Whole);
  SmallVector<Word> Choices;
  // In dead code an instruction can be its own operand.
  for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
    Choices.push_back(Dominators.isReachableFromEntry(From)
                          ? root({Incoming, Root.Offset})
                          : Word{PoisonValue::get(Phi->getType())});
  return Choices;
}

Sources Tracer::sourcesOf(Word Root, const Instruction &User) {
  if (isDereferenced(*Root.Whole, User))
    return {};
  if (auto Found = Known.find(Root.key()); Found != Known.end())
    return Found->second;

  Sources All;
  SmallVector<Word> Pending{Root};
  SmallDenseSet<Word::Key> Visited;
  while (!Pending.empty()) {
    Word Next = Pending.pop_back_val();
    if (!Visited.insert(Next.key()).second)
      continue;
    switch (classify(Next)) {
    case Source::Data:
      All.Number |= !isa<Constant>(Next.Whole) &&
                    (!Next.Whole->getType()->isPtrOrPtrVectorTy() ||
                     isa<IntToPtrInst>(Next.Whole));
      break;
    case Source::Pointer:
      All.Pointer = true;
      break;
    case Source::Integer:
      All.Integer = true;
      break;
    case Source::LoadedPointer:
      All.LoadedPointer = true;
      break;
    case Source::LoadedInteger:
      All.LoadedInteger = true;
      All.Punned |= !is_contained({"long", "long long"},
                                  accessType(*cast<Instruction>(Next.Whole)));
      break;
    case Source::Choice:
      append_range(Pending, choicesOf(Next));
      break;
    }
  }
  return Known[Root.key()] = All;
}

} // namespace mvx::marks
