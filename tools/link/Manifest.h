// Writes the structures of runtime/protocol/Module.h into the host's code.

#ifndef MVX_TOOLS_LINK_MANIFEST_H
#define MVX_TOOLS_LINK_MANIFEST_H

#include "tools/link/Images.h"
#include "tools/link/Merge.h"

namespace mvx {

void addManifest(const Merged &Compartment, const BuiltImages &Images);

/// A slot that a variable's initialiser fills with a function's address.
struct StaticSlot {
  std::string Variable;
  u64 Offset;
};

/// A fixed-address executable has no relocations that would vouch for these.
std::vector<StaticSlot> findStaticSlots(const Program &Whole);
void addStaticSlots(llvm::Module &Host, llvm::ArrayRef<StaticSlot> Slots);

} // namespace mvx

#endif
