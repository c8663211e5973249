// The host's half of call-outs: a thunk for each shape of call or operation,
// which takes words and runs the original instruction on them.

#ifndef MVX_LLVM_PASSES_SITES_H
#define MVX_LLVM_PASSES_SITES_H

#include "runtime/protocol/Module.h"
#include "llvm/IR/Instruction.h"

#include <map>
#include <vector>

namespace mvx {

class SiteTable {
public:
  struct Entry {
    u32 Index;
    Signature Words;
    llvm::SmallVector<llvm::Value *> Operands; ///< What goes into the words.
  };

  Entry add(llvm::Instruction &I, SiteKind Kind);

  /// Writes the array of Site.
  void emit(llvm::Module &M) const;

private:
  std::vector<llvm::Constant *> Fields;
  /// Calls that are made alike share a thunk.
  std::map<std::vector<const void *>, u32> Calls;
  u32 Count = 0;
};

} // namespace mvx

#endif
