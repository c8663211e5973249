// Warns of list entries that match nothing.

#include "tools/link/Lists.h"
#include "llvm-passes/Names.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/WithColor.h"

#include <map>

using namespace llvm;

namespace mvx {

std::vector<ListEntry> readListEntries(const Program &Whole) {
  std::vector<ListEntry> Entries;
  // Units in different folders name the same list by different paths.
  std::map<std::pair<u64, StringRef>, size_t> Known;
  for (const Unit &Each : Whole.Units) {
    const NamedMDNode *List = Each.IR->getNamedMetadata(md::List);
    if (!List)
      continue;
    for (const MDNode *Node : List->operands()) {
      auto Text = [&](unsigned I) {
        return cast<MDString>(Node->getOperand(I))->getString();
      };
      auto Number = [&](unsigned I) {
        return mdconst::extract<ConstantInt>(Node->getOperand(I))
            ->getZExtValue();
      };
      auto [Entry, IsNew] =
          Known.try_emplace({Number(1), Text(2)}, Entries.size());
      if (IsNew)
        Entries.push_back({Text(0).str(), Number(1), Text(2).str(), false});
      Entries[Entry->second].Matched |= Number(3) != 0;
    }
  }
  return Entries;
}

static std::string nearestFunction(StringRef Entry, const Program &Whole) {
  constexpr unsigned MaxTypos = 2;
  if (!Entry.consume_front("fun:"))
    return "";
  StringRef Wanted = Entry.rsplit('=').first.trim();
  std::string Nearest;
  unsigned Least = std::min<unsigned>(MaxTypos, Wanted.size() / 3) + 1;
  for (const Unit &Each : Whole.Units)
    for (const Function &F : *Each.IR) {
      StringRef Name = F.getName().split(".mvx.").first;
      unsigned Typos = Name.edit_distance(Wanted, true, MaxTypos);
      if (!F.isDeclaration() && Name != "main" && Typos != 0 && Typos < Least) {
        Least = Typos;
        Nearest = Name;
      }
    }
  return Nearest;
}

void warnOfUnmatched(ArrayRef<ListEntry> Entries, const Program &Whole,
                     bool HasGates) {
  for (const ListEntry &Each : Entries) {
    if (Each.Matched)
      continue;
    std::string Nearest = nearestFunction(Each.Text, Whole);
    if (!HasGates && Nearest.empty())
      continue;
    WithColor::warning(errs(), "mvx")
        << Each.File << ':' << Each.Line << ": '" << Each.Text
        << "' matches nothing in this module"
        << (Nearest.empty() ? "" : "; did you mean '" + Nearest + "'?") << '\n';
  }
}

} // namespace mvx
