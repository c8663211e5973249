// Puts the runtime's interposer in front of a program's own malloc family. The
// definition of NAME becomes __mvx_own_NAME, and NAME calls __mvx_heap_NAME.
// Only an executable has that; elsewhere NAME goes straight to its body.

#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "runtime/protocol/CallOuts.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

/// False for a function of the program's that only has the same name. In
/// \p Signature, the result comes first: v is void, p a pointer, i an int and
/// z a size_t.
static bool hasSignature(const Function &F, StringRef Signature) {
  auto LetterOf = [](const Type *Ty) {
    if (Ty->isIntegerTy(32) || Ty->isIntegerTy(64))
      return Ty->isIntegerTy(32) ? 'i' : 'z';
    if (Ty->isVoidTy())
      return 'v';
    return Ty->isPointerTy() ? 'p' : '?';
  };
  return !F.isVarArg() && F.getCallingConv() == CallingConv::C &&
         equal(map_range(F.getFunctionType()->subtypes(), LetterOf), Signature);
}

static void interpose(Function &Body) {
  llvm::Module &M = *Body.getParent();
  FunctionType *Ty = Body.getFunctionType();
  std::string Name = Body.getName().str();
  Function *Public = Function::Create(Ty, Body.getLinkage(), "", M);
  Public->copyAttributesFrom(&Body);
  Body.replaceUsesWithIf(
      Public, [](Use &Each) { return !isa<BlockAddress>(Each.getUser()); });
  Public->takeName(&Body);
  // A gate's calls must keep this name, by which the runtime knows them.
  Public->removeFnAttr(Attribute::AlwaysInline);
  Public->addFnAttr(Attribute::NoInline);
  if (!is_contained({Role::Allocates, Role::Releases, Role::Reallocates},
                    callOut(rowNamed(Name)).Does))
    Public->addFnAttr(attr::Trusted);

  Body.setName(symbol::RuntimePrefix + "own_" + Name);
  Body.setVisibility(GlobalValue::HiddenVisibility);
  Body.removeFnAttr(attr::Member);
  // Only its name kept the optimiser from making calloc call itself.
  Body.addFnAttr("no-builtin-calloc");

  Function *Interposer =
      Function::Create(Ty, GlobalValue::ExternalWeakLinkage,
                       symbol::RuntimePrefix + "heap_" + Name, M);
  Interposer->setVisibility(GlobalValue::HiddenVisibility);
  IRBuilder<> Emit(BasicBlock::Create(M.getContext(), "", Public));
  CallInst *Call = Emit.CreateCall(
      Ty, Emit.CreateSelect(Emit.CreateIsNull(Interposer), &Body, Interposer),
      SmallVector<Value *>(make_pointer_range(Public->args())));
  Call->setTailCall();
  Emit.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
}

PreservedAnalyses OwnHeapPass::run(llvm::Module &M,
                                   ModuleAnalysisManager & /*AM*/) {
  constexpr std::pair<StringLiteral, StringLiteral> Family[] = {
#define MVX_ALLOCATION(NAME, SIGNATURE) {#NAME, SIGNATURE},
#define MVX_INTERPOSED(NAME)
#include "runtime/protocol/Interposed.def"
  };
  bool Changed = false;
  for (auto [Name, Signature] : Family) {
    Function *F = M.getFunction(Name);
    // The linker may choose another definition over a weak one.
    if (!F || F->isDeclaration() || !F->hasExternalLinkage() ||
        !hasSignature(*F, Signature) || F->hasFnAttribute(attr::Gate) ||
        F->hasFnAttribute(Attribute::Naked) ||
        M.getFunction((symbol::RuntimePrefix + "heap_" + Name).str()))
      continue;
    interpose(*F);
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace mvx
