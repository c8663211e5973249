// Turns the ranges that a function declares into calls of __mvx_check_range
// before each of its returns. The result is ordinary IR, so in a gate the
// variants walk their own memory, under the same checks as any other access.

#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace mvx;

/// A list that is longer is taken for a cycle.
constexpr uint64_t MaxNodes = uint64_t{1} << 20;

/// Takes \p Verb and the number after it from \p Steps, if they come next.
static std::optional<unsigned> takeStep(StringRef &Steps, StringRef Verb) {
  StringRef Rest = Steps.ltrim();
  unsigned Number = 0;
  if (!Rest.consume_front(Verb) || Rest.consumeInteger(10, Number))
    return std::nullopt;
  Steps = Rest;
  return Number;
}

/// Assumes no alignment: the structure may be packed.
static Value *loadField(IRBuilder<> &B, Type *T, Value *Base, unsigned Offset) {
  return B.CreateAlignedLoad(T, B.CreatePtrAdd(Base, B.getInt64(Offset)),
                             Align(1));
}

/// Moves \p B into a new block, which runs only if \p Condition holds.
static void enterIf(IRBuilder<> &B, Value *Condition) {
  B.SetInsertPoint(SplitBlockAndInsertIfThen(Condition, B.GetInsertPoint(),
                                             /*Unreachable=*/false));
}

/// Moves \p B into a loop over the list at \p First, which is not null, and
/// returns the loop's node.
static Value *enterWalk(IRBuilder<> &B, Value *First, unsigned LinkOffset) {
  BasicBlock *Before = B.GetInsertBlock();
  Instruction *Next = &*B.GetInsertPoint();
  BasicBlock *Body = SplitBlock(Before, Next);
  BasicBlock *After = SplitBlock(Body, Next);
  Body->getTerminator()->eraseFromParent();

  B.SetInsertPoint(Body);
  PHINode *Node = B.CreatePHI(B.getPtrTy(), 2, "node");
  PHINode *Count = B.CreatePHI(B.getInt64Ty(), 2, "count");
  Value *IsCycle = B.CreateICmpEQ(Count, B.getInt64(MaxNodes));
  auto *Counted = cast<Instruction>(B.CreateAdd(Count, B.getInt64(1)));
  Value *Link = loadField(B, B.getPtrTy(), Node, LinkOffset);
  B.CreateCondBr(B.CreateIsNull(Link), After, Body);
  Node->addIncoming(First, Before);
  Node->addIncoming(Link, Body);
  Count->addIncoming(B.getInt64(0), Before);
  Count->addIncoming(Counted, Body);

  B.SetInsertPoint(
      SplitBlockAndInsertIfThen(IsCycle, Counted, /*Unreachable=*/true));
  B.CreateIntrinsic(Intrinsic::trap, {}, {});
  B.SetInsertPoint(Counted);
  return Node;
}

/// An end before its begin and a negative length both give a size that no
/// object has. Returns null if \p Steps is malformed.
static Value *loadSize(IRBuilder<> &B, Value *Holder, Value *Begin,
                       StringRef Steps) {
  Type *Size = B.getInt64Ty();
  if (std::optional<unsigned> Offset = takeStep(Steps, "end")) {
    Value *End =
        B.CreatePtrToInt(loadField(B, B.getPtrTy(), Holder, *Offset), Size);
    return B.CreateSub(End, B.CreatePtrToInt(Begin, Size));
  }
  std::optional<unsigned> Signed = takeStep(Steps, "signed");
  std::optional<unsigned> Offset =
      Signed ? Signed : takeStep(Steps, "unsigned");
  std::optional<unsigned> Bits = takeStep(Steps, ":");
  if (!Offset || !Bits)
    return nullptr;
  return B.CreateIntCast(loadField(B, B.getIntNTy(*Bits), Holder, *Offset),
                         Size, Signed.has_value());
}

static FunctionCallee declareCheck(IRBuilder<> &B, llvm::Module &M) {
  FunctionCallee Check = M.getOrInsertFunction(
      symbol::CheckRange, B.getVoidTy(), B.getPtrTy(), B.getInt64Ty());
  auto *Declaration = cast<Function>(Check.getCallee());
  Declaration->setVisibility(GlobalValue::HiddenVisibility);
  Declaration->setDoesNotThrow();
  return Check;
}

/// Returns false if \p Steps is malformed.
static bool checkBefore(ReturnInst &Return, StringRef Steps) {
  Function &F = *Return.getFunction();
  Value *At = nullptr;
  if (Steps.consume_front("return"))
    At = Return.getReturnValue();
  else if (std::optional<unsigned> Index = takeStep(Steps, "argument");
           Index && *Index < F.arg_size())
    At = F.getArg(*Index);
  if (!At || !At->getType()->isPointerTy())
    return false;

  IRBuilder<> B(&Return);
  enterIf(B, B.CreateIsNotNull(At));
  while (true) {
    if (std::optional<unsigned> Link = takeStep(Steps, "each")) {
      At = enterWalk(B, At, *Link);
    } else if (std::optional<unsigned> Field = takeStep(Steps, "follow")) {
      At = loadField(B, B.getPtrTy(), At, *Field);
      enterIf(B, B.CreateIsNotNull(At));
    } else {
      break;
    }
  }

  std::optional<unsigned> Offset = takeStep(Steps, "begin");
  if (!Offset)
    return false;
  Value *Begin = loadField(B, B.getPtrTy(), At, *Offset);
  Value *Size = loadSize(B, At, Begin, Steps);
  if (!Size)
    return false;
  B.CreateCall(declareCheck(B, *F.getParent()), {Begin, Size})
      ->setDebugLoc(Return.getDebugLoc());
  return true;
}

static void insertChecks(Function &F, StringRef Ranges) {
  SmallVector<ReturnInst *> Returns;
  for (BasicBlock &Block : F)
    if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
      Returns.push_back(Return);

  for (ReturnInst *Return : Returns) {
    auto Refuse = [&](const Twine &Why) {
      F.getContext().diagnose(
          DiagnosticInfoUnsupported(F, Why, Return->getDebugLoc()));
    };
    if (Return->getParent()->getTerminatingMustTailCall()) {
      Refuse("a range cannot be checked after a musttail call; remove "
             "musttail, or declare the range on the callee");
      continue;
    }
    for (StringRef Steps : split(Ranges, ';'))
      if (!checkBefore(*Return, Steps))
        Refuse("malformed range '" + Steps + "'");
  }
}

PreservedAnalyses RangesPass::run(llvm::Module &M,
                                  ModuleAnalysisManager & /*AM*/) {
  bool Changed = false;
  for (Function &F : M) {
    Attribute Ranges = F.getFnAttribute(attr::Ranges);
    if (!Ranges.isValid())
      continue;
    insertChecks(F, Ranges.getValueAsString());
    F.removeFnAttr(attr::Ranges);
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
