// Turns each untrusted function into a gate: a stub takes its name and address,
// and its body is reached only through the runtime.

#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm-passes/Words.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace mvx {

/// The link step defines it, once it knows the compartment.
static Constant *declareDescriptor(llvm::Module &M, const Twine &Name) {
  auto *Descriptor = new GlobalVariable(
      M, Type::getInt8Ty(M.getContext()), /*isConstant=*/true,
      GlobalValue::ExternalWeakLinkage, nullptr, Name);
  Descriptor->setVisibility(GlobalValue::HiddenVisibility);
  return Descriptor;
}

static void insertGate(Function &Body) {
  llvm::Module &M = *Body.getParent();
  std::string Name = Body.getName().str();
  SmallPtrSet<Use *, 8> Uses;
  for (Use &Each : Body.uses())
    if (!isa<BlockAddress>(Each.getUser()))
      Uses.insert(&Each);

  Function *Handler = createHandler(Body, Name + symbol::HandlerSuffix);
  Function *List =
      createPointerList(Body, Body.getFunctionType()->params(),
                        Body.getAttributes(), Name + symbol::PointersSuffix);
  Function *Stub = createStub(
      Body, declareDescriptor(M, Name + symbol::GateSuffix), Handler, List);
  Body.replaceUsesWithIf(Stub, [&](Use &Each) { return Uses.contains(&Each); });

  Stub->takeName(&Body);
  Stub->setLinkage(Body.getLinkage());
  Stub->setVisibility(Body.getVisibility());
  Stub->setDSOLocal(Body.isDSOLocal());
  Stub->setUnnamedAddr(Body.getUnnamedAddr());
  Stub->setAlignment(Body.getAlign());
  Stub->setSection(Body.getSection());
  Body.setName(Name + symbol::BodySuffix);
  Body.setLinkage(GlobalValue::InternalLinkage);
  Body.removeFnAttr(attr::Untrusted);
  Body.removeFnAttr(Attribute::AlwaysInline);
  Body.addFnAttr(Attribute::NoInline);
  for (Function *Part : {Stub, Handler, List})
    if (Part)
      Part->setComdat(Body.getComdat());

  // The link step connects calls of the stub to the body, so the optimiser
  // must leave both their types alone.
  appendToCompilerUsed(M, {Stub, &Body});
}

PreservedAnalyses GatesPass::run(llvm::Module &M,
                                 ModuleAnalysisManager & /*AM*/) {
  SmallVector<Function *> Bodies;
  for (Function &F : M) {
    bool Untrusted = F.hasFnAttribute(attr::Untrusted);
    if (F.isDeclaration() || !(Untrusted || F.hasFnAttribute(attr::Trusted)))
      continue;
    if (F.hasAvailableExternallyLinkage()) {
      F.deleteBody(); // An inlined copy would be on the wrong side.
    } else if (!Untrusted) {
      F.removeFnAttr(Attribute::AlwaysInline);
      F.addFnAttr(Attribute::NoInline);
    } else if (checkWordLimit(gateSignature(F), F, {})) {
      Bodies.push_back(&F);
    }
  }
  for (Function *Body : Bodies)
    insertGate(*Body);
  return PreservedAnalyses::none();
}

} // namespace mvx
