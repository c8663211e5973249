// Data space randomisation. A local is private if every pointer to it is known:
// none is stored, turned into an integer or given to the host. Private locals
// are stored XORed with the key of their alias class, so what a stray index of
// one class reads from or writes to another differs between variants.
//
// The analysis unifies, without regard to flow or context. Whatever it does not
// understand joins the one class that is shared, and has no key.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {
namespace {

/// Each call sets and clears a private local whole.
constexpr u64 MaxPrivateSize = PageSize;

bool isCallOf(const CallBase &Call, StringRef Name) {
  return calleeOf(Call) && calleeOf(Call)->getName() == Name &&
         Call.use_empty() && Call.arg_size() == 3;
}
bool isCopy(const CallBase &Call) {
  return isCallOf(Call, "__mvx_local_memmove") ||
         isCallOf(Call, "__mvx_local_memcpy");
}
bool isFill(const CallBase &Call) {
  return isCallOf(Call, "__mvx_local_memset");
}

class AliasClasses : public InstVisitor<AliasClasses> {
public:
  /// Null for the shared class.
  const Value *classOf(const Value *Pointer) {
    const Value *Leader = Classes.getOrInsertLeaderValue(Pointer);
    return Leader == Classes.getOrInsertLeaderValue(nullptr) ? nullptr : Leader;
  }

  /// A function stands for the pointers that it returns.
  void visitFunction(Function &F) {
    if (!F.hasAddressTaken() && F.hasLocalLinkage())
      return;
    share(&F);
    for (Argument &Each : F.args())
      share(&Each);
  }

  void visitAllocaInst(AllocaInst &Local) {
    if (!Local.isStaticAlloca() || Local.hasMetadata(md::Private) ||
        *Local.getAllocationSize(Local.getDataLayout()) > MaxPrivateSize ||
        any_of(*Local.getFunction(), [](BasicBlock &Block) {
          return Block.getTerminatingMustTailCall();
        }))
      share(&Local);
  }

  void visitLoadInst(LoadInst &Load) { visitAccess(Load, &Load); }
  void visitStoreInst(StoreInst &Store) {
    visitAccess(Store, Store.getValueOperand());
  }

  void visitGetElementPtrInst(GetElementPtrInst &I) { derive(I); }
  void visitPHINode(PHINode &I) { derive(I); }
  void visitSelectInst(SelectInst &I) { derive(I); }
  void visitFreezeInst(FreezeInst &I) { derive(I); }
  void visitICmpInst(ICmpInst & /*I*/) {}

  /// A distance between two pointers can lead from one to the other.
  void visitPtrToIntInst(PtrToIntInst &Cast) {
    for (User *Each : Cast.users()) {
      auto *Distance = dyn_cast<BinaryOperator>(Each);
      if (!Distance || Distance->getOpcode() != Instruction::Sub ||
          !all_of(Distance->operands(), IsaPred<PtrToIntInst>))
        return share(Cast.getPointerOperand());
      for (Value *Other : Distance->operands())
        join(Cast.getPointerOperand(),
             cast<PtrToIntInst>(Other)->getPointerOperand());
    }
  }

  void visitReturnInst(ReturnInst &Return) {
    if (Value *Result = Return.getReturnValue();
        Result && Result->getType()->isPointerTy())
      join(Return.getFunction(), Result);
    else
      visitInstruction(Return);
  }

  void visitCallBase(CallBase &Call) {
    if (isCopy(Call) || isFill(Call))
      return;
    Function *Callee = Call.getCalledFunction();
    if (!Callee || Callee->isDeclaration() || isHostFunction(*Callee) ||
        Callee->isVarArg() || Call.hasByValArgument()) {
      if (Callee)
        for (Argument &Each : Callee->args())
          share(&Each);
      if (Callee)
        share(Callee);
      return visitInstruction(Call);
    }
    for (auto [Given, Taken] : zip(Call.args(), Callee->args()))
      if (Given->getType()->isPointerTy())
        join(&Taken, Given);
    if (Call.getType()->isPointerTy())
      Classes.unionSets(&Call, Callee);
  }

  void visitInstruction(Instruction &I) {
    share(&I);
    for (Value *Operand : I.operands())
      share(Operand);
  }

private:
  void share(const Value *Pointer) {
    if (Pointer->getType()->isPointerTy())
      Classes.unionSets(nullptr, Pointer);
  }

  void join(const Value *Into, const Value *From) {
    if (isa<Constant>(From) && !isa<ConstantPointerNull>(From))
      share(Into);
    else if (!isa<ConstantPointerNull>(From))
      Classes.unionSets(Into, From);
  }

  void derive(Instruction &I) {
    // An offset from null is an integer turned into a pointer.
    if (!I.getType()->isPointerTy() ||
        (isa<GetElementPtrInst>(I) && isa<Constant>(I.getOperand(0))))
      return visitInstruction(I);
    for (Value *Operand : I.operands())
      if (Operand->getType()->isPointerTy())
        join(&I, Operand);
  }

  void visitAccess(Instruction &Access, Value *Moved) {
    share(Moved);
    Type *T = Moved->getType();
    if (Access.isVolatile() || T->isAggregateType() ||
        !Access.getDataLayout().typeSizeEqualsStoreSize(T))
      share(getLoadStorePointerOperand(&Access));
  }

  EquivalenceClasses<const Value *> Classes;
};

Value *applyKey(IRBuilder<> &B, Value *Plain, u32 Number) {
  const DataLayout &Layout = B.GetInsertBlock()->getDataLayout();
  Type *T = Plain->getType();
  Type *Numeric = T->isPtrOrPtrVectorTy() ? Layout.getIntPtrType(T) : T;
  u64 Size = Layout.getTypeStoreSize(T);
  Value *Key = B.CreateTrunc(loadKey(B, Number),
                             B.getIntNTy(Size <= WordSize ? 8 * Size : 8));
  if (Size > WordSize)
    Key = B.CreateVectorSplat(Size, Key);
  Value *Bits =
      B.CreateBitCast(B.CreateBitOrPointerCast(Plain, Numeric), Key->getType());
  return B.CreateBitOrPointerCast(
      B.CreateBitCast(B.CreateXor(Bits, Key), Numeric), T);
}

void encode(Instruction &I, function_ref<u32(const Value *)> KeyOf) {
  IRBuilder<> B(&I);
  if (auto *Store = dyn_cast<StoreInst>(&I)) {
    if (u32 Key = KeyOf(Store->getPointerOperand()))
      Store->setOperand(0, applyKey(B, Store->getValueOperand(), Key));
  } else if (auto *Load = dyn_cast<LoadInst>(&I)) {
    if (u32 Key = KeyOf(Load->getPointerOperand())) {
      Load->replaceAllUsesWith(applyKey(B, B.Insert(Load->clone()), Key));
      Load->eraseFromParent();
    }
  } else if (auto *Call = dyn_cast<CallBase>(&I)) {
    u32 To = isCopy(*Call) || isFill(*Call) ? KeyOf(Call->getArgOperand(0)) : 0;
    u32 From = isCopy(*Call) ? KeyOf(Call->getArgOperand(1)) : 0;
    if (To == From)
      return;
    auto Word = [&](u32 Key) { return Key ? loadKey(B, Key) : B.getInt64(0); };
    if (isFill(*Call))
      return Call->setArgOperand(1, applyKey(B, Call->getArgOperand(1), To));
    callRuntime(B, "__mvx_local_memmove_keyed",
                {Call->getArgOperand(0), Call->getArgOperand(1),
                 Call->getArgOperand(2), B.CreateXor(Word(To), Word(From))});
    Call->eraseFromParent();
  }
}

} // namespace

PreservedAnalyses KeysPass::run(llvm::Module &M,
                                ModuleAnalysisManager & /*AM*/) {
  AliasClasses Aliases;
  for (Function *F : members(M))
    Aliases.visit(*F);

  DenseMap<const Value *, u32> Keys;
  for (Function *F : members(M))
    for (Instruction &I : F->getEntryBlock())
      if (const Value *Class =
              isa<AllocaInst>(I) ? Aliases.classOf(&I) : nullptr) {
        u32 Next = 1 + Keys.size() % (KeyCount - 1);
        u32 Key = Keys.try_emplace(Class, Next).first->second;
        I.setMetadata(md::Key,
                      MDNode::get(M.getContext(),
                                  ConstantAsMetadata::get(ConstantInt::get(
                                      Type::getInt32Ty(M.getContext()), Key))));
      }
  // Rewriting makes new values, so each pointer's key is looked up first.
  DenseMap<const Value *, u32> KeyOfPointer;
  for (Function *F : members(M))
    for (Instruction &I : instructions(*F))
      for (Value *Operand : I.operands())
        if (Operand->getType()->isPointerTy() && !isa<Constant>(Operand))
          if (u32 Key = Keys.lookup(Aliases.classOf(Operand)))
            KeyOfPointer[Operand] = Key;
  for (Function *F : members(M))
    for (Instruction *I : instructionsOf(*F))
      encode(*I, [&](const Value *Pointer) {
        return KeyOfPointer.lookup(Pointer);
      });
  return PreservedAnalyses::none();
}

} // namespace mvx
