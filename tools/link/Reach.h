// Finds the compartment: the gates, the annotated members, and all that these
// refer to, up to trusted functions and code that has no bitcode.

#ifndef MVX_TOOLS_LINK_REACH_H
#define MVX_TOOLS_LINK_REACH_H

#include "tools/link/Program.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace mvx {

struct Reach {
  /// The stubs of the gates that the user declared.
  std::vector<llvm::Function *> Gates;
  /// Each function and variable, with what first referred to it; null for a
  /// gate or an annotated member.
  llvm::MapVector<llvm::GlobalObject *, llvm::GlobalObject *> Members;
  /// Functions with bitcode that members refer to, but that run in the host.
  llvm::MapVector<llvm::Function *, llvm::GlobalObject *> Stops;
  /// Members whose address a member passes on or stores.
  llvm::SetVector<llvm::Function *> Stored;
};

llvm::Expected<Reach> findCompartment(const Program &Whole);

/// What was generated from the gate \p Stub; null if it has no such part.
llvm::Function *partOfGate(const llvm::Function &Stub, llvm::StringRef Suffix);

/// Whether \p Table holds addresses of labels, which differ in the variants.
bool holdsLabels(const llvm::GlobalObject &Table);

} // namespace mvx

#endif
