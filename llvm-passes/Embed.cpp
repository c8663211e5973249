// Puts a unit's optimised bitcode into its object, and gives the local symbols
// that a compartment may need names that the link step can refer to.

#include "llvm-passes/Names.h"
#include "llvm-passes/Passes.h"
#include "llvm-passes/Unit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace mvx {

std::string exportedName(StringRef Local, u64 Identity) {
  return (GlobalValue::dropLLVMManglingEscape(Local) + ".mvx." +
          utohexstr(Identity, /*LowerCase=*/true))
      .str();
}

void appendSection(llvm::Module &M, const Twine &Opening, StringRef Bytes) {
  std::string Text = (".pushsection " + Opening + "\n.ascii \"").str();
  Text.reserve(Text.size() + 4 * Bytes.size());
  for (u8 Byte : Bytes) {
    if (isAlnum(static_cast<char>(Byte))) {
      Text += static_cast<char>(Byte);
      continue;
    }
    Text += '\\';
    for (int Shift : {6, 3, 0})
      Text += static_cast<char>('0' + (Byte >> Shift & 7));
  }
  M.appendModuleInlineAsm(Text + "\"\n.popsection");
}

static bool isAddressTaken(const Function &F) {
  return F.hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                           /*IgnoreAssumeLikeCalls=*/true,
                           /*IngoreLLVMUsed=*/true);
}

static std::string writeBitcode(const llvm::Module &M) {
  std::unique_ptr<llvm::Module> Copy = CloneModule(M);
  Copy->setModuleInlineAsm("");
  stripNonLineTableDebugInfo(*Copy);
  for (Function &F : *Copy)
    if (isAddressTaken(F))
      F.addFnAttr(attr::AddressTaken);
  std::string Bitcode;
  raw_string_ostream Out(Bitcode);
  WriteBitcodeToFile(*Copy, Out);
  return Bitcode;
}

/// A member that is only called needs no name: the images have their own copy.
static bool needsExport(const GlobalObject &Symbol) {
  if (!Symbol.hasLocalLinkage() || Symbol.getSection() == "llvm.metadata")
    return false;
  const auto *F = dyn_cast<Function>(&Symbol);
  return !F || isAddressTaken(*F) || F->hasFnAttribute(attr::Trusted) ||
         F->hasFnAttribute(Attribute::Naked);
}

static void exportLocals(llvm::Module &M, u64 Identity) {
  for (GlobalObject &Symbol : M.global_objects()) {
    auto *F = dyn_cast<Function>(&Symbol);
    if (F && F->hasLocalLinkage() && F->hasFnAttribute(attr::Gate))
      if (GlobalVariable *Descriptor =
              M.getNamedGlobal((F->getName() + symbol::GateSuffix).str()))
        Descriptor->setName(exportedName(Descriptor->getName(), Identity));
    if (!needsExport(Symbol))
      continue;
    // Weak, so that an object can still be linked twice.
    GlobalAlias *Alias =
        GlobalAlias::create(GlobalValue::WeakAnyLinkage,
                            exportedName(Symbol.getName(), Identity), &Symbol);
    Alias->setVisibility(GlobalValue::HiddenVisibility);
    Alias->setThreadLocalMode(Symbol.getThreadLocalMode());
  }
}

PreservedAnalyses EmbedPass::run(llvm::Module &M,
                                 ModuleAnalysisManager & /*AM*/) {
  // Bitcode that was emitted earlier and is now compiled has its unit.
  if (StringRef(M.getModuleInlineAsm()).contains(UnitSection))
    return PreservedAnalyses::all();

  for (GlobalValue &Symbol : M.global_values())
    if (!Symbol.hasName())
      Symbol.setName("unnamed");
  // The link step may write a jump over the start of a function.
  for (Function &F : M)
    if (!F.isDeclaration() && F.hasOptSize())
      F.setAlignment(std::max(F.getAlign().valueOrOne(), Align(WordSize)));

  std::string Bitcode = writeBitcode(M);
  UnitHeader Header;
  Header.Size = Bitcode.size();
  Header.Identity = xxh3_64bits(Bitcode);
  Bitcode.insert(0, reinterpret_cast<const char *>(&Header), sizeof(Header));
  appendSection(M, UnitSection + ",\"\",@progbits", Bitcode);
  exportLocals(M, Header.Identity);

  // Any other link fails, and this name says why.
  M.appendModuleInlineAsm(".hidden __mvx_link_with_mvx_clang\n"
                          ".pushsection .rodata.mvx_link,\"aR\",@progbits\n"
                          ".long __mvx_link_with_mvx_clang - .\n"
                          ".popsection");
  return PreservedAnalyses::none();
}

} // namespace mvx
