// Registers the passes with Clang's pipeline and with `opt`.

#include "llvm-passes/Passes.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

static void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes,
         ArrayRef<PassBuilder::PipelineElement>) {
        return mvx::addPassNamed(Name, Passes);
      });
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(mvx::AnnotationsPass());
        Passes.addPass(mvx::RangesPass());
        Passes.addPass(mvx::SlotsPass());
        Passes.addPass(mvx::GatesPass());
        Passes.addPass(mvx::PoolsPass());
        Passes.addPass(mvx::OwnHeapPass());
      });
  // Guards and marks come last: the optimiser is not held back by them, and the
  // embedded bitcode, which needs none, has none.
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) {
        Passes.addPass(mvx::EmbedPass());
        Passes.addPass(mvx::GuardGlobalsPass());
        Passes.addPass(mvx::GuardLocalsPass());
        Passes.addPass(mvx::MarksPass());
      });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "PMVX", MVX_VERSION, registerPasses};
}
