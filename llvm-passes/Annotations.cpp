// Turns the Clang plugin's annotations into the attributes and metadata of
// Names.h, and removes them: an annotation takes the address of what it
// describes, which would hold back the optimiser. Those of others stay.
//
// Runs on unoptimised IR, whose prologues still show which arguments make up
// each parameter.

#include "llvm-passes/Annotations.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace mvx;

/// The text at \p String if it is one of ours, or else nothing.
static StringRef ownText(const Value *String) {
  StringRef Text;
  if (getConstantStringInfo(String, Text) &&
      Text.starts_with(annotation::Prefix))
    return Text;
  return "";
}

static void setPointerList(Argument &Arg, StringRef List) {
  if (!List.empty() && Arg.getType()->isPointerTy())
    Arg.addAttr(Attribute::get(Arg.getContext(), attr::Pointers, List));
}

/// The list behind the pointer at \p Offset: `0,16` for 24 in `8,24>(0,16)`.
static StringRef listBehind(StringRef List, int64_t Offset) {
  while (!List.empty()) {
    size_t End = 0;
    for (int Depth = 0; End != List.size() && (Depth || List[End] != ',');
         ++End)
      Depth += (List[End] == '(') - (List[End] == ')');
    StringRef Item = List.take_front(End);
    if (Item.consume_front(std::to_string(Offset) + ">("))
      return Item.drop_back();
    List = List.substr(End + 1);
  }
  return "";
}

/// Hands \p List, which describes a parameter's \p Storage, to the arguments
/// from which the prologue fills that storage.
static void describeArguments(Function &F, Value *Storage, StringRef List) {
  if (auto *InMemory = dyn_cast<Argument>(Storage)) {
    setPointerList(*InMemory, List);
    return;
  }
  for (Instruction &I : F.getEntryBlock()) {
    // The body may assign to the parameter, but only after its annotation.
    if (auto *Call = dyn_cast<IntrinsicInst>(&I);
        Call && Call->getIntrinsicID() == Intrinsic::var_annotation &&
        Call->getArgOperand(0) == Storage)
      return;
    if (auto *Copy = dyn_cast<MemCpyInst>(&I)) {
      if (Copy->getDest() == Storage)
        describeArguments(F, Copy->getSource(), List);
    } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
      auto *Arg = dyn_cast<Argument>(Store->getValueOperand());
      int64_t Offset = 0;
      if (Arg &&
          GetPointerBaseWithConstantOffset(Store->getPointerOperand(), Offset,
                                           F.getDataLayout()) == Storage)
        setPointerList(*Arg, listBehind(List, Offset));
    }
  }
}

/// A thunk adjusts `this` and calls a method. A variadic thunk may be a copy of
/// that method instead.
static bool onlyForwards(const Function &F) {
  StringRef Name = F.getName();
  return !F.isVarArg() &&
         (Name.starts_with("_ZTh") || Name.starts_with("_ZTv") ||
          Name.starts_with("_ZTc"));
}

static void annotateCall(Function &F, StringRef Text) {
  unsigned Line = 0;
  unsigned Column = 0;
  unsigned Position = 0;
  for (unsigned *Number : {&Line, &Column, &Position})
    if (Text.consumeInteger(10, *Number) || !Text.consume_front(" "))
      return;
  auto [List, Name] = Text.split(' ');
  for (Instruction &I : instructions(F)) {
    auto *Call = dyn_cast<CallBase>(&I);
    const DebugLoc &Place = I.getDebugLoc();
    if (!Call || !Place || Place.getLine() != Line ||
        (Place.getCol() != Column && Place.getCol() != 0) ||
        Position >= Call->arg_size())
      continue;
    // The calls in a macro all have one place.
    StringRef Callee =
        Call->isIndirectCall() ? "" : Call->getCalledOperand()->getName();
    unsigned Index = Call->arg_size() - 1 - Position;
    if ((Callee == Name || (!Name.empty() && Callee.starts_with("_Z") &&
                            Callee.contains(Name))) &&
        Call->getArgOperand(Index)->getType()->isPointerTy())
      Call->addParamAttr(Index,
                         Attribute::get(F.getContext(), attr::Pointers, List));
  }
}

static unsigned indexOfThis(const Function &F) {
  return F.hasParamAttribute(0, Attribute::StructRet) ? 1 : 0;
}

static void addRange(Function &F, const Twine &Range) {
  std::string Text = Range.str();
  StringRef Earlier = F.getFnAttribute(attr::Ranges).getValueAsString();
  if (F.isDeclaration() || onlyForwards(F) ||
      is_contained(split(Earlier, ';'), Text))
    return;
  F.addFnAttr(attr::Ranges,
              Earlier.empty() ? Text : (Earlier + ";" + Text).str());
}

/// The argument from which the prologue fills a scalar parameter's \p Storage.
static Argument *argumentIn(Function &F, const Value *Storage) {
  for (Instruction &I : F.getEntryBlock()) {
    auto *Store = dyn_cast<StoreInst>(&I);
    if (!Store || Store->getPointerOperand() != Storage)
      continue;
    Value *Stored = Store->getValueOperand();
    // Without a prototype, a narrow parameter arrives promoted.
    if (auto *Cast = dyn_cast<CastInst>(Stored))
      Stored = Cast->getOperand(0);
    return dyn_cast<Argument>(Stored);
  }
  return nullptr;
}

static void annotateParameter(Function &F, Value *Storage, StringRef Text) {
  if (Text.consume_front(annotation::Parameter)) {
    if (F.hasFnAttribute(attr::Untrusted))
      describeArguments(F, Storage, Text);
    return;
  }
  if (onlyForwards(F))
    return;
  Argument *Arg = argumentIn(F, Storage);
  if (!Arg)
    F.getContext().emitError("an annotated parameter of '" + F.getName() +
                             "' is not passed as one argument");
  else if (Text.consume_front(annotation::Range))
    addRange(F, "argument" + Twine(Arg->getArgNo()) + Text);
  else
    F.addFnAttr(Text, utostr(Arg->getArgNo()));
}

static void annotateFunction(Function &F, StringRef Text) {
  if (Text.starts_with(annotation::Written))
    return;
  if (Text.consume_front(annotation::Call)) {
    annotateCall(F, Text);
  } else if (Text.consume_front(annotation::Recover)) {
    if (!onlyForwards(F))
      F.addFnAttr(attr::Recover, Text);
  } else if (Text.consume_front(annotation::Range)) {
    if (Text.consume_front("this"))
      addRange(F, "argument" + Twine(indexOfThis(F)) + Text);
    else
      addRange(F, Text);
  } else if (Text.consume_front(annotation::This)) {
    unsigned Index = indexOfThis(F);
    if (Index < F.arg_size() && !F.getName().starts_with("_ZT"))
      setPointerList(*F.getArg(Index), Text);
  } else if (Text != attr::Untrusted || !onlyForwards(F)) {
    F.addFnAttr(Text);
  }
  if (F.hasFnAttribute(attr::Untrusted))
    F.removeFnAttr(attr::Member);
  // A call through a second base reaches the thunk, not the method.
  for (User *Each : F.users())
    if (auto *Call = dyn_cast<CallBase>(Each);
        Call && Text == attr::Member && onlyForwards(*Call->getFunction()))
      Call->getFunction()->addFnAttr(attr::Member);
}

static void recordListEntry(Module &M, StringRef Text) {
  auto [Matched, AfterMatched] = Text.split('\n');
  auto [LineText, AfterLine] = AfterMatched.split('\n');
  auto [Entry, File] = AfterLine.split('\n');
  unsigned Line = 0;
  LineText.getAsInteger(10, Line);

  LLVMContext &Context = M.getContext();
  M.getOrInsertNamedMetadata(md::List)->addOperand(MDNode::get(
      Context, {MDString::get(Context, File),
                ConstantAsMetadata::get(
                    ConstantInt::get(Type::getInt32Ty(Context), Line)),
                MDString::get(Context, Entry),
                ConstantAsMetadata::get(
                    ConstantInt::getBool(Context, Matched == "1"))}));
}

static void annotateVariable(GlobalVariable &Variable, StringRef Text) {
  Module &M = *Variable.getParent();
  if (Text.consume_front(annotation::ListEntry)) {
    recordListEntry(M, Text);
  } else if (Text.consume_front(annotation::ExternalMember)) {
    if (GlobalVariable *External = M.getNamedGlobal(Text))
      External->addAttribute(attr::Member);
  } else {
    Variable.addAttribute(Text);
  }
}

namespace {
class Lowering {
public:
  explicit Lowering(Module &M) : M(M) {}

  /// Returns whether there was anything to do.
  bool run() {
    lowerGlobalAnnotations();
    lowerParameterAnnotations();
    for (GlobalVariable *Leftover : Leftovers) {
      Leftover->removeDeadConstantUsers();
      if (Leftover->use_empty())
        Leftover->eraseFromParent();
    }
    return !Leftovers.empty();
  }

private:
  void lowerGlobalAnnotations();
  void lowerParameterAnnotations();

  /// Notes what exists only for the sake of \p Annotation.
  void noteLeftovers(User &Annotation) {
    for (Value *Operand : Annotation.operands())
      if (auto *Variable = dyn_cast<GlobalVariable>(Operand);
          Variable && (Variable->getSection() == "llvm.metadata" ||
                       Variable->getName() == annotation::UnitVariable))
        Leftovers.insert(Variable);
  }

  Module &M;
  SmallSetVector<GlobalVariable *, 8> Leftovers;
};
} // namespace

void Lowering::lowerGlobalAnnotations() {
  GlobalVariable *Table = M.getNamedGlobal("llvm.global.annotations");
  if (!Table || !Table->hasInitializer())
    return;

  SmallVector<Constant *> Foreign;
  SmallSetVector<GlobalValue *, 8> Subjects;
  for (Value *Operand : Table->getInitializer()->operands()) {
    auto *Row = cast<Constant>(Operand);
    StringRef Text = ownText(Row->getOperand(1));
    if (Text.empty()) {
      Foreign.push_back(Row);
      continue;
    }
    // A constructor's variants are aliases of one function.
    Value *Subject = Row->getOperand(0)->stripPointerCastsAndAliases();
    if (auto *F = dyn_cast<Function>(Subject))
      annotateFunction(*F, Text);
    else if (auto *Variable = dyn_cast<GlobalVariable>(Subject))
      annotateVariable(*Variable, Text);
    if (auto *Global = dyn_cast<GlobalValue>(Subject))
      Subjects.insert(Global);
    noteLeftovers(*Row);
  }
  if (Foreign.size() == Table->getInitializer()->getNumOperands())
    return;

  if (!Foreign.empty()) {
    auto *Type = ArrayType::get(Foreign.front()->getType(), Foreign.size());
    auto *Rest = new GlobalVariable(M, Type, /*isConstant=*/false,
                                    GlobalValue::AppendingLinkage,
                                    ConstantArray::get(Type, Foreign));
    Rest->setSection(Table->getSection());
    Rest->takeName(Table);
  }
  Table->eraseFromParent();
  // The dead rows would still count as taking these addresses.
  for (GlobalValue *Subject : Subjects)
    Subject->removeDeadConstantUsers();
}

void Lowering::lowerParameterAnnotations() {
  for (Function &Declaration : make_early_inc_range(M)) {
    if (Declaration.getIntrinsicID() != Intrinsic::var_annotation ||
        Declaration.use_empty())
      continue;
    for (User *U : make_early_inc_range(Declaration.users())) {
      auto *Call = cast<CallInst>(U);
      StringRef Text = ownText(Call->getArgOperand(1));
      if (Text.empty())
        continue;
      annotateParameter(*Call->getFunction(), Call->getArgOperand(0), Text);
      noteLeftovers(*Call);
      Call->eraseFromParent();
    }
    if (Declaration.use_empty())
      Declaration.eraseFromParent();
  }
}

PreservedAnalyses AnnotationsPass::run(Module &M,
                                       ModuleAnalysisManager & /*AM*/) {
  return Lowering(M).run() ? PreservedAnalyses::none()
                           : PreservedAnalyses::all();
}
