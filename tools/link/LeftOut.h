// Finds functions that have bitcode and that the compartment may call through a
// pointer, but that are not in it. Such a call leaves the variants, so a parser
// that is reached this way would run unprotected without anyone noticing.

#ifndef MVX_TOOLS_LINK_LEFTOUT_H
#define MVX_TOOLS_LINK_LEFTOUT_H

#include "tools/link/Reach.h"
#include "llvm/IR/InstrTypes.h"

namespace mvx {

struct LeftOutSlot {
  /// In words, such as "the global 'handlers'".
  std::string Slot;
  /// The first call through it.
  const llvm::CallBase *Call;
  /// In order of name.
  std::vector<const llvm::Function *> Functions;

  /// The place of the call; the unit and zero if that is not known.
  std::pair<llvm::StringRef, unsigned> fileAndLine() const;
};

/// Before the units are merged.
std::vector<LeftOutSlot> findLeftOut(const Program &Whole, const Reach &Found);

/// The part before the `=` of a list entry that names \p F.
std::string listEntryFor(const llvm::Function &F);

void warnOfLeftOut(llvm::ArrayRef<LeftOutSlot> Slots, llvm::StringRef Output);

} // namespace mvx

#endif
