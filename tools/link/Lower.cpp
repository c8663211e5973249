// The order of the link-time passes.

#include "tools/link/Lower.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "tools/link/Target.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace mvx {

/// Keeps what the host will refer to alive, and of its type.
static void pinEntryPoints(const Merged &Compartment) {
  SmallVector<GlobalValue *> Pinned;
  for (const MergedGate &Each : Compartment.Gates)
    Pinned.push_back(Each.Handler);
  for (const Promotion &Each : Compartment.Promotions)
    Pinned.append({Each.Plain, Each.Stub});
  for (const MergedDestination &Each : Compartment.Destinations) {
    Pinned.push_back(Each.Address);
    if (Each.Copy)
      Pinned.push_back(Each.Copy);
  }
  appendToCompilerUsed(*Compartment.IR, Pinned);
}

static Error linkLocalFunctions(llvm::Module &M, const Linker &Tools) {
  std::string Path = Tools.library("local.bc");
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  std::unique_ptr<llvm::Module> Library;
  if (Error Failure =
          parseBitcodeFile(**File, M.getContext()).moveInto(Library))
    return Failure;
  Library->eraseNamedMetadata(Library->getModuleFlagsMetadata());
  Library->setTargetTriple(M.getTargetTriple());
  if (llvm::Linker::linkModules(M, std::move(Library)))
    return createStringError("cannot link " + Path);
  // Inlined, a short one is reported at the line that calls it.
  constexpr unsigned ShortBody = 16;
  for (Function *F : members(M)) {
    if (!F->hasLocalLinkage() && F->getInstructionCount() <= ShortBody)
      F->addFnAttr(Attribute::AlwaysInline);
    F->setLinkage(GlobalValue::InternalLinkage);
  }
  return Error::success();
}

/// Lets the table apply to calls through pointers, for the functions that the
/// program names and the allocators, which libraries pass around.
static void addKnownDestinations(Merged &Compartment, const Program &Whole) {
  llvm::Module &M = *Compartment.IR;
  for (u16 Row = ForwardedRow + 1; Row < RowCount; ++Row) {
    StringRef Name = RowNames[Row];
    const CallOut &Known = callOut(Row);
    bool Allocator =
        is_contained({"malloc", "calloc", "realloc", "free"}, Name);
    if (!(Allocator || Whole.mentions(Name)) || Known.Does == Role::SetsJump ||
        Compartment.Copies.contains(Name) || Compartment.Trusted.contains(Name))
      continue;
    GlobalValue *Symbol = M.getNamedValue(Name);
    if (!Symbol)
      Symbol = Function::Create(
          FunctionType::get(Type::getVoidTy(M.getContext()), false),
          GlobalValue::ExternalWeakLinkage, Name, M);
    if (auto *Address = dyn_cast<Function>(Symbol))
      Compartment.Destinations.push_back(
          {Address,
           Known.Class == CallClass::Local ? &localFunction(M, Row) : nullptr,
           Row});
  }
}

Error optimise(Merged &Compartment, const Program &Whole, const Linker &Tools) {
  llvm::Module &M = *Compartment.IR;
  M.addModuleFlag(llvm::Module::Warning, "Debug Info Version",
                  DEBUG_METADATA_VERSION);
  // Folding a table can reveal a call of any copy, so all must survive.
  pinEntryPoints(Compartment);
  if (Error Failure = runPasses(
          M, "mvx-labels,mvx-normalise,"
             "cgscc(inline,function(sroa<modify-cfg>,early-cse<memssa>,"
             "instcombine<no-verify-fixpoint>,simplifycfg)),elim-avail-extern"))
    return Failure;
  if (Error Failure = linkLocalFunctions(M, Tools))
    return Failure;
  Compartment.bindCalls();
  for (Function &F : M)
    if (F.isDeclaration() && Compartment.Trusted.contains(F.getName()))
      F.addFnAttr(attr::Trusted);
  addKnownDestinations(Compartment, Whole);
  pinEntryPoints(Compartment);
  return Error::success();
}

static void addFunctionTable(const Merged &Compartment) {
  llvm::Module &M = *Compartment.IR;
  SmallVector<Function *> Functions;
  for (const MergedGate &Each : Compartment.Gates)
    Functions.push_back(Each.Handler);
  for (const MergedDestination &Each : Compartment.Destinations)
    Functions.push_back(Each.Copy);

  Type *Offset = Type::getInt32Ty(M.getContext());
  Type *Word = Type::getInt64Ty(M.getContext());
  auto *TableType = ArrayType::get(Offset, Functions.size());
  GlobalVariable *Table = createImageConstant(
      M, "__mvx_functions", Constant::getNullValue(TableType));
  Table->setInitializer(ConstantArray::get(
      TableType, map_to_vector(Functions, [&](Function *F) {
        return F ? ConstantExpr::getTrunc(
                       ConstantExpr::getSub(
                           ConstantExpr::getPtrToInt(F, Word),
                           ConstantExpr::getPtrToInt(Table, Word)),
                       Offset)
                 : Constant::getNullValue(Offset);
      })));
}

Error makeRequests(Merged &Compartment) {
  return runPasses(*Compartment.IR,
                   "mvx-normalise,mvx-intrinsics,always-inline,globaldce,mvx-"
                   "unwind,mvx-callouts,mvx-keys");
}

Expected<std::string> instrument(Merged &Compartment) {
  llvm::Module &M = *Compartment.IR;
  if (Error Failure =
          runPasses(M, "mvx-ticks,mvx-data-stack,mvx-imports,mvx-lines"))
    return Failure;
  addFunctionTable(Compartment);
  removeFromUsedLists(M, [](Constant *) { return true; });

  ValueToValueMapTy Clones;
  std::unique_ptr<llvm::Module> Variants =
      CloneModule(M, Clones, belongsToImage);
  if (Error Failure = runPasses(*Variants, "strip-dead-prototypes,verify"))
    return Failure;
  std::string Bitcode;
  raw_string_ostream Out(Bitcode);
  WriteBitcodeToFile(*Variants, Out);

  SmallVector<GlobalValue *> Moved;
  for (GlobalValue &Symbol : M.global_values())
    if (belongsToImage(&Symbol))
      Moved.push_back(&Symbol);
  for (GlobalValue *Symbol : Moved) {
    Symbol->replaceAllUsesWith(PoisonValue::get(Symbol->getType()));
    Symbol->eraseFromParent();
  }
  StripDebugInfo(M);
  return Bitcode;
}

} // namespace mvx
