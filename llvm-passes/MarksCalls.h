// Instruments copies, and calls of the functions in the call-out table.

#ifndef MVX_LLVM_PASSES_MARKSCALLS_H
#define MVX_LLVM_PASSES_MARKSCALLS_H

#include "llvm-passes/MarksRuntime.h"

namespace mvx::marks {

class TableCalls {
public:
  explicit TableCalls(Runtime &Emit) : Emit(Emit) {}

  /// May split the edge that leaves an invoke.
  void visit(llvm::CallBase &Call);

private:
  void instrument(llvm::CallBase &Call, u16 Row, llvm::Value *Condition);
  void copy(llvm::CallBase &Call, llvm::Value *Condition);
  bool moveAfter(llvm::CallBase &Call);
  llvm::AllocaInst *words(llvm::CallBase &Call, uint64_t Count);
  uint64_t storeArguments(llvm::CallBase &Call);

  Runtime &Emit;
  /// Shared by the calls of a function, which cannot overlap.
  llvm::AllocaInst *Words = nullptr;
};

} // namespace mvx::marks

#endif
