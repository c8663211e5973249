// Emits the calls into runtime/host/Entry.cpp, and the tests that skip them.

#ifndef MVX_LLVM_PASSES_MARKSRUNTIME_H
#define MVX_LLVM_PASSES_MARKSRUNTIME_H

#include "runtime/protocol/Provenance.h"
#include "llvm/IR/IRBuilder.h"

namespace mvx::marks {

class Runtime : public llvm::IRBuilder<> {
public:
  explicit Runtime(llvm::Function &F);

  /// An i1 that is false if none of the i64 \p Words is a code address.
  llvm::Value *mayBeCode(llvm::ArrayRef<llvm::Value *> Words);
  /// Likewise for the words at \p Slots. Reads only the bits that it needs.
  llvm::Value *mayHoldCode(llvm::ArrayRef<llvm::Value *> Slots);
  llvm::Value *isRaised(u8 Alert);

  /// What \p Emit inserts will run only if \p Condition, which is seldom true.
  /// Returns its result, which is 0 otherwise. It may return null, and must not
  /// call this again.
  llvm::Value *rarely(llvm::Value *Condition,
                      llvm::function_ref<llvm::Value *()> Emit);

  /// Calls `__mvx_NAME`, which keeps the caller's registers.
  llvm::CallInst *call(llvm::StringRef Name,
                       llvm::ArrayRef<llvm::Value *> Arguments,
                       llvm::Type *Result = nullptr);
  /// Likewise, in the C convention.
  llvm::CallInst *callPlain(llvm::StringRef Name,
                            llvm::ArrayRef<llvm::Value *> Arguments,
                            llvm::Type *Result = nullptr);

  /// Moves rare code into blocks of its own. Until then the function's blocks
  /// stay as they were, and analyses of them stay good. Returns whether
  /// anything was emitted.
  bool finish();

private:
  struct Rare {
    llvm::Value *Condition;
    llvm::SmallVector<llvm::Instruction *> Body;
    llvm::Value *Result;
  };

  llvm::Value *passesFilter(llvm::ArrayRef<llvm::Value *> Indices);
  llvm::Constant *variable(llvm::StringRef Name, llvm::Type *Ty);

  llvm::Function &F;
  std::vector<Rare> Pending;
  bool Emitted = false;
};

} // namespace mvx::marks

#endif
