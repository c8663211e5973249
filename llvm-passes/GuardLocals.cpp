// Pads the host's locals that a gate could see, and guards each while it lives.
// A guard must never outlive its frame, so whatever leaves frames without
// returning drops all guards of the thread.

#include "llvm-passes/Guarding.h"
#include "llvm-passes/MarksLocals.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx {
namespace {

/// Where one local's guards are set and cleared: before these instructions.
struct Lifetime {
  AllocaInst *Local;
  SmallVector<Instruction *, 1> Starts;
  SmallSetVector<Instruction *, 2> Ends;
};

} // namespace

static bool isMarker(const Value *Each, Intrinsic::ID Kind) {
  const auto *Call = dyn_cast<IntrinsicInst>(Each);
  return Call && Call->getIntrinsicID() == Kind;
}

static bool canPadFrame(const Function &F) {
  if (F.isPresplitCoroutine() || F.hasGC() || F.hasFnAttribute(attr::Gate) ||
      F.hasFnAttribute(Attribute::SafeStack))
    return false;
  return none_of(instructions(F), [](const Instruction &Each) {
    const auto *Call = dyn_cast<CallInst>(&Each);
    return Call &&
           (Call->isMustTailCall() || isMarker(Call, Intrinsic::localescape) ||
            (Call->isLifetimeStartOrEnd() &&
             !isa<AllocaInst>(Call->getArgOperand(1))));
  });
}

static bool canPad(const AllocaInst &Local) {
  return Local.isStaticAlloca() && !Local.isSwiftError() &&
         Local.getAddressSpace() == 0 &&
         Local.getAlign() <= PaddedObject::MaxAlignment &&
         !Local.getAllocationSize(Local.getDataLayout())->isZero() &&
         marks::escapes(Local);
}

static bool onlyReturns(const BasicBlock &Block) {
  return all_of(Block, [](const Instruction &Each) {
    return isa<PHINode, ReturnInst>(Each) || Each.isDebugOrPseudoInst() ||
           isMarker(&Each, Intrinsic::lifetime_end);
  });
}

/// Code in a shared return block would keep a call that leads to it from being
/// a tail call, and the program may count on that. So the other branches get a
/// block of their own, in which guards are cleared.
static void spareTailCalls(Function &F) {
  auto EndsInTailCall = [](const BasicBlock *Block) {
    const auto *Call = dyn_cast_or_null<CallInst>(
        Block->getTerminator()->getPrevNonDebugInstruction());
    return Call && Call->isTailCall() && Block->getSingleSuccessor();
  };
  for (BasicBlock *Exit : to_vector(make_pointer_range(F))) {
    if (!onlyReturns(*Exit) || none_of(predecessors(Exit), EndsInTailCall))
      continue;
    for (BasicBlock *From : to_vector(predecessors(Exit)))
      if (auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
          Branch && Branch->isConditional() &&
          Branch->getSuccessor(0) != Branch->getSuccessor(1))
        SplitEdge(From, Exit);
  }
}

/// Follows every path from the starts to where the local dies.
static void findEnds(Lifetime &Life) {
  SmallPtrSet<BasicBlock *, 16> Seen;
  SmallVector<Instruction *> Pending(Life.Starts.begin(), Life.Starts.end());
  auto Ends = [&](Instruction &Each) {
    if (isMarker(&Each, Intrinsic::lifetime_end))
      return Each.getOperand(1) == Life.Local;
    BasicBlock *Next = isa<BranchInst>(Each)
                           ? Each.getParent()->getSingleSuccessor()
                           : nullptr;
    return isa<ReturnInst, ResumeInst>(Each) || (Next && onlyReturns(*Next));
  };
  while (!Pending.empty()) {
    Instruction *From = Pending.pop_back_val();
    BasicBlock *Block = From->getParent();
    if (auto End = std::find_if(From->getIterator(), Block->end(), Ends);
        End != Block->end()) {
      Life.Ends.insert(&*End);
      continue;
    }
    for (BasicBlock *Next : successors(Block))
      if (Seen.insert(Next).second)
        Pending.push_back(&Next->front());
  }
}

static SmallVector<Lifetime> findLifetimes(Function &F) {
  SmallVector<Lifetime> Lives;
  for (Instruction &Each : F.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&Each); Local && canPad(*Local))
      Lives.push_back({Local, {}, {}});
  if (Lives.empty() || !canPadFrame(F))
    return {};

  spareTailCalls(F);
  DominatorTree Dominators(F);
  CycleInfo Cycles;
  Cycles.compute(F);
  for (Lifetime &Life : Lives) {
    for (User *By : Life.Local->users())
      if (isMarker(By, Intrinsic::lifetime_start))
        Life.Starts.push_back(cast<Instruction>(By)->getNextNode());
    if (Life.Starts.empty()) {
      Instruction *Next = Life.Local->getNextNode();
      while (isa<AllocaInst>(Next))
        Next = Next->getNextNode();
      Life.Starts.push_back(Next);
    }
    if (Instruction *&Start = Life.Starts.front();
        Life.Starts.size() == 1 && !F.callsFunctionThatReturnsTwice() &&
        Dominators.isReachableFromEntry(Start->getParent()))
      Start = marks::latestPlace(*Life.Local, Start, Dominators, Cycles);
    findEnds(Life);
  }
  return Lives;
}

/// The variable's name, without what the optimiser has added. Clang's own
/// temporaries have none.
static Constant *nameOf(AllocaInst &Local) {
  StringRef Name = Local.getName().split('.').first;
  if (Name.empty() || Name.starts_with("tmp") ||
      is_contained({"ref", "agg", "retval"}, Name))
    return ConstantPointerNull::get(Local.getType());
  return createName(*Local.getModule(), Name);
}

/// Changes the alloca in place, which keeps the lifetimes' places valid.
static void guard(const Lifetime &Life, marks::Runtime &Emit) {
  AllocaInst &Local = *Life.Local;
  Type *Ty = Local.getAllocatedType();
  if (Local.isArrayAllocation())
    Ty = ArrayType::get(
        Ty, cast<ConstantInt>(Local.getArraySize())->getZExtValue());
  PaddedObject Layout(Ty, Local.getAlign(), Local.getDataLayout());
  Local.setAllocatedType(Layout.Whole);
  Local.setOperand(0, Emit.getInt32(1));
  Local.setAlignment(Layout.Alignment);

  Instruction *Next = Local.getNextNode();
  while (isa<AllocaInst>(Next))
    Next = Next->getNextNode();
  auto *Object = GetElementPtrInst::CreateInBounds(
      Emit.getInt8Ty(), PoisonValue::get(Local.getType()),
      Emit.getInt64(Layout.Offset), "", Next);
  Local.replaceAllUsesWith(Object);
  Object->setOperand(0, &Local);
  for (User *By : to_vector(Object->users())) {
    if (!cast<Instruction>(By)->isLifetimeStartOrEnd())
      continue;
    By->setOperand(
        0, Emit.getInt64(Local.getDataLayout().getTypeAllocSize(Layout.Whole)));
    By->setOperand(1, &Local);
  }

  auto CallBefore = [&](Instruction *Place, StringRef Name,
                        ArrayRef<Value *> Arguments) {
    Emit.SetInsertPoint(Place);
    Emit.rarely(Emit.isRaised(alert::Guards), [&] {
      Emit.call(Name, Arguments);
      return nullptr;
    });
  };
  Value *Size = Emit.getInt64(Layout.Size);
  Constant *Name = nameOf(Local);
  for (Instruction *Start : Life.Starts)
    CallBefore(Start, "guard_local", {Object, Size, Name});
  for (Instruction *End : Life.Ends)
    CallBefore(End, "unguard_local", {Object, Size});
}

/// The unwinder calls a frame's personality on its way through, whoever threw,
/// and also when a thread exits. This one drops the guards, then does what
/// \p Original would have.
static Function *forgettingPersonality(llvm::Module &M, Constant *Original) {
  constexpr unsigned ContinueUnwinding = 8;
  std::string Name = (symbol::RuntimePrefix + "personality").str();
  if (Original)
    Name += ("." + Original->getName()).str();
  if (Function *Known = M.getFunction(Name))
    return Known;

  IRBuilder<> Types(M.getContext());
  auto *Ty = FunctionType::get(Types.getInt32Ty(),
                               {Types.getInt32Ty(), Types.getInt32Ty(),
                                Types.getInt64Ty(), Types.getPtrTy(),
                                Types.getPtrTy()},
                               /*isVarArg=*/false);
  Function *New = Function::createWithDefaultAttr(
      Ty, GlobalValue::LinkOnceODRLinkage, 0, Name, &M);
  New->setVisibility(GlobalValue::HiddenVisibility);
  New->setComdat(M.getOrInsertComdat(Name));
  marks::Runtime Emit(*New);
  Emit.SetInsertPoint(BasicBlock::Create(M.getContext(), "", New));
  Emit.call("forget_locals", {});
  if (!Original) {
    Emit.CreateRet(Emit.getInt32(ContinueUnwinding));
    return New;
  }
  CallInst *Call = Emit.CreateCall(
      Ty, Original, SmallVector<Value *>(make_pointer_range(New->args())));
  Call->setTailCall();
  Call->setNoSanitizeMetadata();
  Emit.CreateRet(Call);
  return New;
}

/// The runtime interposes the C library's jumps. These are all other ways out.
static void forgetAtJumps(Function &F, marks::Runtime &Emit) {
  for (Instruction &Each : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallBase>(&Each);
    if (!Call)
      continue;
    const Function *Callee = Call->getCalledFunction();
    // A function that is defined here has such a call of its own.
    bool IsOpaque = !Callee || isMarker(Call, Intrinsic::eh_sjlj_longjmp) ||
                    Callee->hasFnAttribute(Attribute::Naked) ||
                    (Callee->isDeclaration() && !Callee->isIntrinsic());
    if (IsOpaque && (Call->doesNotReturn() ||
                     isa_and_nonnull<UnreachableInst>(Call->getNextNode())))
      Emit.SetInsertPoint(Call);
    else if (Callee && Callee->getName() == "vfork" && isa<CallInst>(Call) &&
             !Call->isMustTailCall())
      Emit.SetInsertPoint(Call->getNextNode()); // The child used this stack.
    else
      continue;
    Emit.call("forget_locals", {});
  }
}

PreservedAnalyses GuardLocalsPass::run(llvm::Module &M,
                                       ModuleAnalysisManager & /*AM*/) {
  if (!claimForPadding(M, "mvx.guard-locals"))
    return PreservedAnalyses::all();
  for (Function *F : to_vector(make_pointer_range(M))) {
    if (F->isDeclaration() || F->hasFnAttribute(Attribute::Naked))
      continue;
    marks::Runtime Emit(*F);
    forgetAtJumps(*F, Emit);
    SmallVector<Lifetime> Lives = findLifetimes(*F);
    for (const Lifetime &Life : Lives)
      guard(Life, Emit);
    if (!Lives.empty()) {
      bool Catches =
          any_of(*F, [](const BasicBlock &Each) { return Each.isEHPad(); });
      F->setPersonalityFn(
          forgettingPersonality(M, Catches ? F->getPersonalityFn() : nullptr));
    }
    // Link-time optimisation would still believe what was inferred.
    if (Emit.finish())
      F->removeFnAttr(Attribute::Memory);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
