// What became of the entries of the lists that the units were compiled with.

#ifndef MVX_TOOLS_LINK_LISTS_H
#define MVX_TOOLS_LINK_LISTS_H

#include "tools/link/Program.h"

namespace mvx {

struct ListEntry {
  std::string File;
  u64 Line;
  std::string Text;
  bool Matched; ///< In any unit.
};

std::vector<ListEntry> readListEntries(const Program &Whole);

/// A module with no gate may be a configure probe, so there only an entry that
/// nearly names one of its functions is worth a warning.
void warnOfUnmatched(llvm::ArrayRef<ListEntry> Entries, const Program &Whole,
                     bool HasGates);

} // namespace mvx

#endif
