// A pointer list is walked at every entry to its gate, and vouches for what it
// finds. So it is bounded, and names only words whose type proves that they are
// code pointers: nothing in a union, behind `void *` or in a virtual base.

#include "clang-plugin/PointerLists.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <deque>
#include <map>

using namespace clang;
using namespace mvx;

/// How many pointers lie between a parameter and its furthest slot.
constexpr unsigned MaxDepth = 3;
/// The slots and pointers in all the lists of one gate.
constexpr unsigned MaxItems = 64;

static bool isCodePointer(QualType T) {
  return T->isFunctionPointerType() || T->isFunctionReferenceType() ||
         T->isMemberFunctionPointerType();
}

static bool isDataPointer(QualType T) {
  return (T->isPointerType() || T->isReferenceType()) && !isCodePointer(T);
}

namespace {

/// The first MaxItems words of each kind that matter in an object, by offset.
struct Shape {
  std::vector<uint64_t> Slots;
  /// The pointers that lead to a slot, with the shape of what they point to.
  std::vector<std::pair<uint64_t, const Shape *>> Pointers;

  bool empty() const { return Slots.empty() && Pointers.empty(); }

  void embed(const Shape &Part, uint64_t Start) {
    for (uint64_t Offset : Part.Slots)
      if (Slots.size() < MaxItems)
        Slots.push_back(Start + Offset);
    for (auto [Offset, Pointee] : Part.Pointers)
      if (Pointers.size() < MaxItems)
        Pointers.emplace_back(Start + Offset, Pointee);
  }
};

class Shapes {
public:
  explicit Shapes(const ASTContext &Context) : Context(Context) {}

  /// The shape of \p T for a walk that may follow \p Depth more pointers.
  const Shape &of(QualType T, unsigned Depth) {
    T = T.getCanonicalType().getAtomicUnqualifiedType();
    auto [Entry, IsNew] = Known.try_emplace({T.getTypePtr(), Depth});
    if (IsNew)
      Entry->second = compute(T, Depth);
    return Entry->second;
  }

private:
  Shape compute(QualType T, unsigned Depth);
  Shape computeRecord(const RecordDecl &Record, unsigned Depth);

  const ASTContext &Context;
  std::map<std::pair<const Type *, unsigned>, Shape> Known;
};

/// An object that the walk can reach.
struct Node {
  const Shape *Layout;
  Node *Parent = nullptr;
  uint64_t OffsetInParent = 0;
  /// By offset: null for a slot, or else the object behind a pointer.
  std::map<uint64_t, const Node *> Items = {};

  /// How many items a new slot takes, with the pointers that lead here.
  unsigned slotCost() const {
    return Parent && Items.empty() ? 1 + Parent->slotCost() : 1;
  }

  void add(uint64_t Offset, const Node *Pointee) {
    if (Parent && Items.empty())
      Parent->add(OffsetInParent, this);
    Items.emplace(Offset, Pointee);
  }

  std::string list() const {
    std::vector<std::string> Texts;
    Texts.reserve(Items.size());
    for (auto [Offset, Pointee] : Items)
      Texts.push_back(llvm::utostr(Offset) +
                      (Pointee ? ">(" + Pointee->list() + ")" : ""));
    return llvm::join(Texts, ",");
  }
};

} // namespace

Shape Shapes::compute(QualType T, unsigned Depth) {
  Shape Result;
  if (isCodePointer(T)) {
    Result.Slots.push_back(0);
  } else if (isDataPointer(T) && Depth > 0) {
    const Shape &Pointee = of(T->getPointeeType(), Depth - 1);
    if (!Pointee.empty())
      Result.Pointers.emplace_back(0, &Pointee);
  } else if (const auto *Array = Context.getAsConstantArrayType(T)) {
    const Shape &Element = of(Array->getElementType(), Depth);
    uint64_t Count = std::min<uint64_t>(Array->getZExtSize(), MaxItems);
    for (uint64_t I = 0; I != Count && !Element.empty(); ++I)
      Result.embed(Element,
                   I * Context.getTypeSizeInChars(Array->getElementType())
                           .getQuantity());
  } else if (const RecordDecl *Record = T->getAsRecordDecl()) {
    Record = Record->getDefinition();
    if (Record && Record->isCompleteDefinition() && !Record->isInvalidDecl() &&
        !Record->isUnion())
      Result = computeRecord(*Record, Depth);
  }
  return Result;
}

Shape Shapes::computeRecord(const RecordDecl &Record, unsigned Depth) {
  const ASTRecordLayout &Layout = Context.getASTRecordLayout(&Record);
  Shape Result;
  if (const auto *Class = dyn_cast<CXXRecordDecl>(&Record))
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (!Base.isVirtual())
        Result.embed(
            of(Base.getType(), Depth),
            Layout.getBaseClassOffset(Base.getType()->getAsCXXRecordDecl())
                .getQuantity());
  for (const FieldDecl *Field : Record.fields())
    Result.embed(of(Field->getType(), Depth),
                 Layout.getFieldOffset(Field->getFieldIndex()) /
                     Context.getCharWidth());
  return Result;
}

/// Chooses slots breadth-first from the roots in \p Nodes. A pointer becomes an
/// item only with the first slot behind it, so no branch ends without one.
static void chooseItems(std::deque<Node> &Nodes) {
  unsigned Budget = MaxItems;
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to Nodes.
  for (size_t I = 0; I != Nodes.size() && Budget > 0; ++I) {
    Node &Object = Nodes[I];
    for (uint64_t Offset : Object.Layout->Slots) {
      if (Object.slotCost() > Budget)
        break;
      Budget -= Object.slotCost();
      Object.add(Offset, nullptr);
    }
    for (auto [Offset, Pointee] : Object.Layout->Pointers)
      Nodes.push_back({Pointee, &Object, Offset});
  }
}

PointerLists mvx::computePointerLists(const FunctionDecl &Gate) {
  Shapes Types(Gate.getASTContext());
  const Shape Nothing;
  std::deque<Node> Nodes;

  // What a constructor finds in its object is stale.
  const auto *Method = dyn_cast<CXXMethodDecl>(&Gate);
  if (Method && Method->isImplicitObjectMemberFunction() &&
      !isa<CXXConstructorDecl>(Method))
    Nodes.push_back(
        {&Types.of(Method->getFunctionObjectParameterType(), MaxDepth - 1)});
  else
    Nodes.push_back({&Nothing});

  for (const ParmVarDecl *Parameter : Gate.parameters()) {
    QualType T = Parameter->getType();
    if (isDataPointer(T))
      Nodes.push_back({&Types.of(T->getPointeeType(), MaxDepth - 1)});
    else // A code pointer that is an argument is vouched for as such.
      Nodes.push_back({isCodePointer(T) ? &Nothing : &Types.of(T, MaxDepth)});
  }
  chooseItems(Nodes);

  PointerLists Lists{Nodes.front().list(), {}};
  for (auto [Index, Parameter] : llvm::enumerate(Gate.parameters())) {
    std::string List = Nodes[Index + 1].list();
    bool IsBehindPointer = !List.empty() && isDataPointer(Parameter->getType());
    Lists.Parameters.push_back(IsBehindPointer ? "0>(" + List + ")" : List);
  }
  return Lists;
}

/// Whether a parameter of this type is exactly one argument in the IR.
static bool isOneArgument(QualType T, const ASTContext &Context) {
  return T->isReferenceType() ||
         (T->isScalarType() && Context.getTypeSize(T) <= 64 &&
          !T->isAnyComplexType());
}

static void describeCall(const CallExpr &Call, const ASTContext &Context,
                         Shapes &Types, std::vector<std::string> &Texts) {
  const FunctionDecl *Callee = Call.getDirectCallee();
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Callee);
  bool Indirect = !Callee || (Method && Method->isVirtual());
  if (!Indirect && (Callee->isDefined() || !Callee->getIdentifier()))
    return;
  QualType Called = Callee ? Callee->getType() : Call.getCallee()->getType();
  if (Called->isPointerType())
    Called = Called->getPointeeType();
  const auto *Prototype = Called->getAs<FunctionProtoType>();
  if (!Prototype || Prototype->isVariadic())
    return;

  // Counted from the end, past `this` and a place for the result.
  for (auto [Index, T] : llvm::enumerate(reverse(Prototype->param_types()))) {
    if (!isOneArgument(T, Context))
      return;
    if (!isDataPointer(T) || T->getPointeeType().isConstQualified())
      continue;
    const Shape &Filled = Types.of(T->getPointeeType(), 0);
    if (Filled.empty())
      continue;
    PresumedLoc Place =
        Context.getSourceManager().getPresumedLoc(Call.getExprLoc());
    Texts.push_back(llvm::formatv(
        "{0} {1} {2} {3:$[,]} {4}", Place.getLine(), Place.getColumn(), Index,
        llvm::make_range(Filled.Slots.begin(), Filled.Slots.end()),
        Indirect ? "" : Callee->getName()));
  }
}

std::vector<std::string> mvx::describeCalls(const FunctionDecl &Caller) {
  Shapes Types(Caller.getASTContext());
  std::vector<std::string> Texts;
  for (SmallVector<const Stmt *> Work{Caller.getBody()}; !Work.empty();) {
    const Stmt *Each = Work.pop_back_val();
    // A lambda's body is a function of its own, and may be a template.
    if (!Each || isa<LambdaExpr>(Each))
      continue;
    if (const auto *Call = dyn_cast<CallExpr>(Each);
        Call && !Call->isInstantiationDependent() &&
        Call->getExprLoc().isValid())
      describeCall(*Call, Caller.getASTContext(), Types, Texts);
    llvm::append_range(Work, Each->children());
  }
  return Texts;
}

bool mvx::passesCode(const FunctionDecl &F) {
  return isCodePointer(F.getReturnType()) ||
         llvm::any_of(F.parameters(), [](const ParmVarDecl *Parameter) {
           return isCodePointer(Parameter->getType());
         });
}
