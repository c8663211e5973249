// Condenses an image's line tables.

#include "tools/link/SourceMap.h"
#include "tools/link/Program.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"

using namespace llvm;

namespace mvx {

u32 SourceMap::stringFor(StringRef Text) {
  auto [Entry, IsNew] = KnownStrings.try_emplace(Text, Strings.size());
  if (IsNew)
    Strings.append(Text).push_back('\0');
  return Entry->second;
}

u32 SourceMap::frameFor(const SourceFrame &Frame) {
  auto [Entry, IsNew] = KnownFrames.try_emplace(
      {Frame.Function, Frame.File, Frame.Line, Frame.InlinedAt}, Frames.size());
  if (IsNew)
    Frames.push_back(Frame);
  return Entry->second;
}

std::vector<SourceRow> SourceMap::add(const Linked &Image) {
  std::unique_ptr<DWARFContext> Dwarf = DWARFContext::create(Image.file());
  // Whether source code starts at a place. Place 0 is the runtime's entry, and
  // where the linker puts what it dropped.
  std::map<u32, bool> Places;
  for (const auto &Each : Dwarf->compile_units())
    if (const auto *Table = Dwarf->getLineTableForUnit(Each.get()))
      for (const auto &Sequence : Table->Sequences)
        for (unsigned I = Sequence.FirstRowIndex;
             Sequence.LowPC != 0 && I < Sequence.LastRowIndex; ++I)
          Places[Table->Rows[I].Address.Address] |= !Table->Rows[I].EndSequence;

  // Line tables name only the functions that were inlined.
  std::map<u64, std::string> Functions{{0, ""}};
  for (object::ELFSymbolRef Symbol : Image.file().symbols())
    if (Symbol.getELFType() == ELF::STT_FUNC)
      Functions[cantFail(Symbol.getAddress())] =
          sourceName(cantFail(Symbol.getName()));

  const DILineInfoSpecifier Wanted(
      DILineInfoSpecifier::FileLineInfoKind::RelativeFilePath,
      DINameKind::ShortName);
  std::vector<SourceRow> Rows{{0, 0}};
  for (auto [Place, Starts] : Places) {
    u32 Frame = 0;
    if (Starts) {
      DIInliningInfo Chain = Dwarf->getInliningInfoForAddress(
          {Place, object::SectionedAddress::UndefSection}, Wanted);
      for (unsigned I = Chain.getNumberOfFrames(); I-- != 0;) {
        const DILineInfo &Step = Chain.getFrame(I);
        StringRef Function =
            Frame == 0 ? std::prev(Functions.upper_bound(Place))->second
                       : Step.FunctionName;
        Frame = frameFor({stringFor(Function), stringFor(Step.FileName),
                          Step.Line ? Step.Line : Step.StartLine, Frame});
      }
    }
    if (Frame != Rows.back().Frame)
      Rows.push_back({Place, Frame});
  }
  return Rows;
}

} // namespace mvx
