// Confines a member to its window. Every access to the partition is preceded
// by a check that the window holds its lines, and goes through GS.

#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm-passes/Spans.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace mvx {

static void emitCheck(IRBuilder<> &B, const Span &Checked, Value *Begin) {
  Value *Index =
      B.CreateAnd(B.CreateLShr(Begin, Log2_64(LineSize)), TagCount - 1);
  Value *Tags =
      inSegment(B, B.getInt64(Checked.Writes ? offsetof(Segment, WriteTags)
                                             : offsetof(Segment, ReadTags)));
  Value *Tag =
      B.CreateLoad(B.getInt64Ty(), B.CreateGEP(B.getInt64Ty(), Tags, Index));
  Value *Missing = B.CreateICmpUGT(
      B.CreateSub(Begin, Tag), B.CreateSub(B.getInt64(TagReach), Checked.Size));
  Value *Long = B.CreateICmpUGT(Checked.Size, B.getInt64(LineSize));
  if (Long != B.getFalse())
    Missing = B.CreateOr(Missing, Long);

  IRBuilder<> Cold(rarely(B, Missing));
  if (Checked.Certain)
    callSparing(Cold, Checked.Writes ? "__mvx_write_near" : "__mvx_read_near",
                {Begin, Checked.Size, B.getInt64(*Checked.Certain)});
  else
    callSparing(Cold, Checked.Writes ? "__mvx_write" : "__mvx_read",
                {Begin, Checked.Size});
}

static void redirect(Instruction &Access, Value *Pointer) {
  // The hostile input may well have produced a misaligned pointer.
  if (auto *Load = dyn_cast<LoadInst>(&Access)) {
    Load->setOperand(LoadInst::getPointerOperandIndex(), Pointer);
    Load->setAlignment(Align(1));
  } else {
    Access.setOperand(StoreInst::getPointerOperandIndex(), Pointer);
    cast<StoreInst>(Access).setAlignment(Align(1));
  }
}

static void instrument(const Span &Each) {
  IRBuilder<> B(Each.Before);
  B.SetCurrentDebugLocation(Each.Accesses.front().first->getDebugLoc());
  Value *Begin = B.CreatePtrToInt(Each.Begin, B.getInt64Ty());
  if (Each.NeedsCheck)
    emitCheck(B, Each, Begin);
  Value *Window = inSegment(B, B.CreateXor(Begin, WindowFlip));
  for (auto [Access, Offset] : Each.Accesses) {
    B.SetInsertPoint(Access);
    Value *Distance =
        Offset
            ? B.getInt64(*Offset)
            : B.CreateSub(B.CreatePtrToInt(getLoadStorePointerOperand(Access),
                                           B.getInt64Ty()),
                          Begin);
    redirect(*Access, Offset == 0 ? Window : B.CreatePtrAdd(Window, Distance));
  }
}

/// Whether \p I is itself a way out of the variant.
static bool mayCallOut(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->isInlineAsm())
    return false;
  const Function *Callee = calleeOf(*Call);
  if (!Callee)
    return true;
  StringRef Name = Callee->getName();
  return Callee->isDeclaration() && !Callee->isIntrinsic() &&
         !Name.starts_with(symbol::LocalPrefix) &&
         !is_contained({"__mvx_can_undo", "__mvx_fault", "__mvx_guard_written",
                        "__mvx_require_room", "__mvx_route", "__mvx_tick"},
                       Name);
}

/// With checks in it, no member is free of side effects any more.
static void forgetEffects(Function &F) {
  F.removeFnAttr(Attribute::Memory);
  for (Instruction *I : instructionsOf(F))
    if (auto *Call = dyn_cast<CallBase>(I); Call && !isa<IntrinsicInst>(Call))
      Call->removeFnAttr(Attribute::Memory);
}

PreservedAnalyses LinesPass::run(llvm::Module &M, ModuleAnalysisManager &AM) {
  auto &Analyses =
      AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  FunctionSet CallingOut = membersReaching(M, mayCallOut);
  auto Drops = [&](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && (mayCallOut(I) || CallingOut.contains(calleeOf(*Call)));
  };

  for (Function *F : members(M)) {
    forgetEffects(*F);
    EliminateUnreachableBlocks(*F);
    Analyses.clear(*F, F->getName());
    Analyses.invalidate(*F, LoopSimplifyPass().run(*F, Analyses));
    std::vector<Span> Spans = planSpans(*F, Analyses, Drops);
    Analyses.clear(*F, F->getName());
    for (const Span &Each : Spans)
      instrument(Each);
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
