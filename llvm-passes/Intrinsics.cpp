// Rewrites the intrinsics that a variant can run, but not as they are, and
// binds calls of local functions to their bodies. What is left either touches
// no memory or is a call-out.

#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"

using namespace llvm;

namespace mvx {

/// Up to this size, a copy becomes loads and stores that share their checks.
constexpr u64 MaxInlineBytes = 128;

static void expandInline(IRBuilder<> &B, MemIntrinsic &Call, u64 Size) {
  auto *Copy = dyn_cast<MemTransferInst>(&Call);
  SmallVector<std::pair<u64, Value *>> Pieces;
  for (u64 Offset = 0, Width = 0; Offset < Size; Offset += Width) {
    Width = std::min<u64>(bit_floor(Size - Offset), 16);
    Pieces.emplace_back(
        Offset,
        Copy ? B.CreateAlignedLoad(
                   FixedVectorType::get(B.getInt8Ty(), Width),
                   B.CreatePtrAdd(Copy->getRawSource(), B.getInt64(Offset)),
                   Align(1))
             : B.CreateVectorSplat(Width, cast<MemSetInst>(Call).getValue()));
  }
  for (auto [Offset, Piece] : Pieces) {
    u64 Bits = Piece->getType()->getPrimitiveSizeInBits();
    B.CreateAlignedStore(
        Bits <= 64 ? B.CreateBitCast(Piece, B.getIntNTy(Bits)) : Piece,
        B.CreatePtrAdd(Call.getRawDest(), B.getInt64(Offset)), Align(1));
  }
}

void lowerMemoryIntrinsic(MemIntrinsic &Call) {
  IRBuilder<> B(&Call);
  Value *Size = B.CreateZExt(Call.getLength(), B.getInt64Ty());
  auto *Copy = dyn_cast<MemTransferInst>(&Call);
  if (Copy && Call.isVolatile())
    callRuntime(B, "__mvx_refresh", {Copy->getRawSource(), Size});

  auto *Known = dyn_cast<ConstantInt>(Size);
  if (Known && Known->getZExtValue() <= MaxInlineBytes)
    expandInline(B, Call, Known->getZExtValue());
  else if (Copy)
    callRuntime(B, "__mvx_local_memmove",
                {Call.getRawDest(), Copy->getRawSource(), Size}, B.getPtrTy());
  else
    callRuntime(
        B, "__mvx_local_memset",
        {Call.getRawDest(),
         B.CreateZExt(cast<MemSetInst>(Call).getValue(), B.getInt32Ty()), Size},
        B.getPtrTy());

  if (Call.isVolatile())
    callRuntime(B, "__mvx_commit");
  Call.eraseFromParent();
}

static void lower(IntrinsicInst &Call) {
  if (auto *Memory = dyn_cast<MemIntrinsic>(&Call))
    return lowerMemoryIntrinsic(*Memory);
  IRBuilder<> B(&Call);
  switch (Call.getIntrinsicID()) {
  case Intrinsic::vacopy:
    lowerMemoryIntrinsic(*cast<MemIntrinsic>(B.CreateMemMove(
        Call.getArgOperand(0), Align(1), Call.getArgOperand(1), Align(1),
        Call.getDataLayout().getTypeAllocSize(
            variadicListType(B.getContext())))));
    break;
  case Intrinsic::annotation:
  case Intrinsic::ptr_annotation:
  case Intrinsic::launder_invariant_group:
  case Intrinsic::strip_invariant_group:
    Call.replaceAllUsesWith(Call.getArgOperand(0));
    break;
  case Intrinsic::addressofreturnaddress:
  case Intrinsic::invariant_start:
  case Intrinsic::returnaddress:
    Call.replaceAllUsesWith(Constant::getNullValue(Call.getType()));
    break;
  case Intrinsic::eh_sjlj_setjmp:
  case Intrinsic::eh_sjlj_longjmp:
    return refuse(Call, "__builtin_setjmp or __builtin_longjmp");
  case Intrinsic::eh_return_i64:
  case Intrinsic::eh_dwarf_cfa:
  case Intrinsic::eh_unwind_init:
  case Intrinsic::read_register:
  case Intrinsic::write_register:
    return refuse(Call, "direct access to the machine's stack or registers");
  case Intrinsic::donothing:
  case Intrinsic::invariant_end:
  case Intrinsic::prefetch:
  case Intrinsic::sideeffect:
  case Intrinsic::vaend:
  case Intrinsic::var_annotation:
  case Intrinsic::x86_avx_vzeroupper:
  case Intrinsic::x86_sse2_pause:
    break;
  default:
    return;
  }
  Call.eraseFromParent();
}

/// Under no target's rules, every masked access becomes plain ones.
static void scalariseMaskedAccesses(Function &F) {
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  ScalarizeMaskedMemIntrinPass().run(F, Analyses);
}

/// Clang names guard variables directly, and the optimiser may do that too.
static void spellOutThreadAddresses(GlobalVariable &Variable) {
  convertUsersOfConstantsToInstructions(&Variable);
  for (Use *Each : to_vector(make_pointer_range(Variable.uses()))) {
    auto *User = dyn_cast<Instruction>(Each->getUser());
    auto *Builtin = dyn_cast_or_null<IntrinsicInst>(User);
    if (!User || (Builtin &&
                  Builtin->getIntrinsicID() == Intrinsic::threadlocal_address))
      continue;
    if (Each->get() == &Variable)
      replaceUse(
          *Each,
          IRBuilder<>(placeOf(*Each)).CreateThreadLocalAddress(&Variable));
  }
}

static void bindLocalFunction(CallBase &Call) {
  Function *Callee = calleeOf(Call);
  if (!Callee || !isHostFunction(*Callee) ||
      callOut(rowOf(*Callee)).Class != CallClass::Local)
    return;
  Call.setCalledOperand(&localFunction(*Call.getModule(), rowOf(*Callee)));
}

static void keepReallocUndoable(llvm::Module &M) {
  Function *Realloc = M.getFunction("realloc");
  Function *Undoable = M.getFunction("__mvx_local_undoable_realloc");
  if (!Realloc || !Undoable || rowOf(*Realloc) == OpaqueRow)
    return;
  SetVector<Function *> Recovering = membersReachedFrom(recoveringGates(M));
  Realloc->replaceUsesWithIf(Undoable, [&](Use &Each) {
    auto *Call = dyn_cast<CallBase>(Each.getUser());
    return Call && Call->isCallee(&Each) &&
           Recovering.contains(Call->getFunction());
  });
}

PreservedAnalyses IntrinsicsPass::run(llvm::Module &M,
                                      ModuleAnalysisManager & /*AM*/) {
  keepReallocUndoable(M);
  for (GlobalVariable &Variable : M.globals())
    if (Variable.isThreadLocal())
      spellOutThreadAddresses(Variable);
  for (Function *F : members(M)) {
    scalariseMaskedAccesses(*F);
    for (Instruction *I : instructionsOf(*F)) {
      if (auto *Builtin = dyn_cast<IntrinsicInst>(I))
        lower(*Builtin);
      else if (auto *Call = dyn_cast<CallBase>(I))
        bindLocalFunction(*Call);
    }
  }
  return PreservedAnalyses::none();
}

} // namespace mvx
