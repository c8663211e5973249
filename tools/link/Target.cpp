// Runs passes and generates code.

#include "tools/link/Target.h"
#include "llvm-passes/Passes.h"
#include "tools/link/Program.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx {

static void printDiagnostic(const DiagnosticInfo *Info, void * /*Context*/) {
  if (Info->getSeverity() != DS_Error)
    return; // The compiler has given the warnings already.
  raw_ostream &Out = WithColor::error(errs(), "mvx");
  if (const auto *Refusal = dyn_cast<DiagnosticInfoUnsupported>(Info)) {
    Out << Refusal->getLocationStr() << ": in '"
        << sourceName(Refusal->getFunction().getName())
        << "': " << Refusal->getMessage() << '\n';
    return;
  }
  DiagnosticPrinterRawOStream Printer(Out);
  Info->print(Printer);
  Out << '\n';
}

void reportDiagnostics(LLVMContext &Context) {
  Context.setDiagnosticHandlerCallBack(printDiagnostic);
}

static Error diagnosedErrors(const llvm::Module &M) {
  return M.getContext().getDiagHandlerPtr()->HasErrors
             ? createStringError("the compartment cannot be built")
             : Error::success();
}

static Expected<std::unique_ptr<TargetMachine>>
createMachine(const llvm::Module &M, bool FixedAddress) {
  std::string Failure;
  const Target *Found =
      TargetRegistry::lookupTarget(M.getTargetTriple(), Failure);
  if (!Found)
    return createStringError(Failure);
  TargetOptions Options;
  Options.FunctionSections = true;
  Options.UseInitArray = true;
  return std::unique_ptr<TargetMachine>(
      Found->createTargetMachine(M.getTargetTriple(), "x86-64", "", Options,
                                 FixedAddress ? Reloc::Static : Reloc::PIC_));
}

Error runPasses(llvm::Module &M, StringRef Pipeline) {
  std::unique_ptr<TargetMachine> Machine;
  if (Error Failure = createMachine(M, false).moveInto(Machine))
    return Failure;
  // Code that was compiled without optimisation keeps its bugs as they are.
  PassInstrumentationCallbacks Callbacks;
  OptNoneInstrumentation SkipUnoptimised(/*DebugLogging=*/false);
  SkipUnoptimised.registerCallbacks(Callbacks);

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  PassBuilder Builder(Machine.get(), {}, {}, &Callbacks);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        return addPassNamed(Name, Passes);
      });

  ModulePassManager Passes;
  if (Error Failure = Builder.parsePassPipeline(Passes, Pipeline))
    return Failure;
  Passes.run(M, Modules);
  return diagnosedErrors(M);
}

Expected<std::string> compile(llvm::Module &M, bool FixedAddress) {
  std::unique_ptr<TargetMachine> Machine;
  if (Error Failure = createMachine(M, FixedAddress).moveInto(Machine))
    return Failure;
  SmallString<0> Object;
  raw_svector_ostream Out(Object);
  legacy::PassManager Passes;
  Machine->addPassesToEmitFile(Passes, Out, nullptr,
                               CodeGenFileType::ObjectFile);
  Passes.run(M);
  if (Error Failure = diagnosedErrors(M))
    return Failure;
  return std::string(Object);
}

} // namespace mvx
