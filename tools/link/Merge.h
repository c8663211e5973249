// Gathers the compartment in one module.
//
// A member is there twice: a declaration under its own name, which stands for
// its address in the host, and an internal copy, which is what calls reach.

#ifndef MVX_TOOLS_LINK_MERGE_H
#define MVX_TOOLS_LINK_MERGE_H

#include "runtime/protocol/Module.h"
#include "tools/link/Reach.h"

namespace mvx {

struct MergedGate {
  std::string Name;
  std::string Place;
  std::string Descriptor;
  llvm::Function *Handler;
  Signature Words;
  std::optional<u64> Recovery = {}; ///< The word that it then returns.
};

/// A member that became a gate because its address is stored.
struct Promotion {
  std::string Name;
  llvm::Function *Plain;
  llvm::Function *Stub;
};

struct MergedDestination {
  llvm::Function *Address;
  llvm::Function *Copy; ///< Null for a call-out.
  u16 Row;
};

struct Merged {
  std::unique_ptr<llvm::Module> IR;
  std::vector<MergedGate> Gates;
  std::vector<Promotion> Promotions;
  std::vector<MergedDestination> Destinations;
  /// The name of each member's copy, by the name of its address.
  llvm::StringMap<std::string> Copies;
  llvm::StringSet<> Trusted;

  /// Makes the direct calls of members reach their copies.
  void bindCalls() const;
};

std::unique_ptr<llvm::Module> createModuleLike(const llvm::Module &Model,
                                               llvm::StringRef Name);

/// Consumes the units, which \p Found points into.
llvm::Expected<Merged> merge(Program &Whole, const Reach &Found);

/// Whether a member that the compartment stores must become a gate.
bool needsPromotion(const llvm::Function &Member);

} // namespace mvx

#endif
