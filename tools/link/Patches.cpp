// Redirects plain functions to their stubs.

#include "tools/link/Patches.h"
#include "llvm-passes/Compartment.h"
#include "llvm/Support/Endian.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <set>

using namespace llvm;

namespace mvx {

constexpr StringLiteral PatchSection = ".mvx.patches";

struct Patch {
  u64 Plain;
  u64 Stub;
};

void addPatchTable(const Merged &Compartment) {
  if (Compartment.Promotions.empty())
    return;
  llvm::Module &M = *Compartment.IR;
  // In a section that is not loaded, addresses are the file's own.
  std::string Text =
      (".pushsection " + PatchSection + ",\"\",@progbits\n").str();
  SmallVector<Constant *> Kept;
  for (const Promotion &Each : Compartment.Promotions)
    for (Function *F : {Each.Plain, Each.Stub}) {
      Text += (".quad \"" + GlobalValue::dropLLVMManglingEscape(F->getName()) +
               "\"\n")
                  .str();
      Kept.push_back(F);
    }
  M.appendModuleInlineAsm(Text + ".popsection");
  appendToUsed(M, createWordTable(M, "__mvx_promoted", Kept));
}

Error applyPatches(ArrayRef<Promotion> Promotions, StringRef Output,
                   StringRef WithSymbols) {
  Expected<Linked> Symbols = Linked::open(WithSymbols);
  if (!Symbols)
    return Symbols.takeError();
  StringRef Table;
  if (Error Failure = Symbols->section(PatchSection).moveInto(Table))
    return Failure;
  if (Table.size() != Promotions.size() * sizeof(Patch))
    return createStringError("the linker script drops " + PatchSection +
                             "; keep that section");
  std::set<u64> Starts;
  for (object::ELFSymbolRef Symbol : Symbols->file().symbols())
    if (Symbol.getELFType() == ELF::STT_FUNC)
      Starts.insert(cantFail(Symbol.getAddress()));

  auto File = WriteThroughMemoryBuffer::getFile(Output);
  if (!File)
    return createFileError(Output, File.getError());
  auto Elf = object::ELF64LEFile::create(
      {(*File)->getBufferStart(), (*File)->getBufferSize()});
  if (!Elf)
    return Elf.takeError();

  for (auto [Index, Promoted] : enumerate(Promotions)) {
    auto Each = loadUnaligned<Patch>(Table.data() + Index * sizeof(Patch));
    Expected<const u8 *> Mapped = Elf->toMappedAddr(Each.Plain);
    if (!Mapped)
      return Mapped.takeError();
    auto *Code = const_cast<u8 *>(*Mapped);
    constexpr u32 EndBranch = 0xfa1e0ff3; // endbr64 must stay first.
    constexpr u8 Jump = 0xe9;
    u64 Skipped = loadUnaligned<u32>(Code) == EndBranch ? sizeof(EndBranch) : 0;
    u64 End = Each.Plain + Skipped + sizeof(Jump) + sizeof(i32);
    if (auto Next = Starts.upper_bound(Each.Plain);
        Next != Starts.end() && *Next < End)
      return createStringError(
          "the compartment stores the address of '" + Promoted.Name +
          "', which is too short to become a gate now; mark it mvx_untrusted");
    Code[Skipped] = Jump;
    support::endian::write32le(Code + Skipped + sizeof(Jump), Each.Stub - End);
  }
  return Error::success();
}

} // namespace mvx
