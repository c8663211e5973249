// The bitcode of exactly the objects that were linked. Function bodies are read
// only when they are asked for.

#ifndef MVX_TOOLS_LINK_PROGRAM_H
#define MVX_TOOLS_LINK_PROGRAM_H

#include "runtime/protocol/Basics.h"
#include "tools/link/Linker.h"
#include "llvm/IR/Module.h"

namespace mvx {

struct Unit {
  std::unique_ptr<llvm::Module> IR;
  u64 Identity;
  bool LinkedTwice = false;
};

class Program {
public:
  /// \p Trial must outlive the result.
  static llvm::Expected<Program> read(const Linked &Trial,
                                      const LinkCommand &Command,
                                      llvm::LLVMContext &Context);

  /// The definition that the linker chose for \p Symbol, through any alias;
  /// null if that has no bitcode.
  llvm::GlobalObject *definitionOf(llvm::GlobalValue &Symbol) const;
  bool prevails(llvm::GlobalObject &Symbol) const {
    return definitionOf(Symbol) == &Symbol;
  }

  /// These look at what every unit says of the name.
  bool isTrusted(const llvm::Function &F) const;
  bool isAddressTaken(const llvm::Function &F) const;
  bool mentions(llvm::StringRef Name) const { return Mentioned.contains(Name); }

  std::vector<Unit> Units;

private:
  void index(llvm::Module &IR, const llvm::StringSet<> &Strong);
  llvm::Error checkDeclaredGates(const llvm::StringSet<> &Defined) const;

  llvm::StringMap<llvm::GlobalValue *> Definitions;
  llvm::StringSet<> Trusted;
  llvm::StringSet<> AddressTaken;
  llvm::StringSet<> Mentioned;
};

/// As the user wrote it: demangled, and without what the passes added.
std::string sourceName(llvm::StringRef Symbol);

} // namespace mvx

#endif
