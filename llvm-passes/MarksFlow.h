// Instruments the places where a word leaves a function's registers: stores,
// arguments, results and indirect calls.

#ifndef MVX_LLVM_PASSES_MARKSFLOW_H
#define MVX_LLVM_PASSES_MARKSFLOW_H

#include "llvm-passes/MarksRuntime.h"
#include "llvm-passes/MarksWords.h"

namespace llvm {
class AAResults;
} // namespace llvm

namespace mvx::marks {

class Flow {
public:
  Flow(Runtime &Emit, Tracer &Trace, llvm::AAResults &Aliases)
      : Emit(Emit), Trace(Trace), Aliases(Aliases) {}

  /// \p At writes \p Stored through \p Pointers, in the lanes of \p Mask if
  /// that is not null. \p Flags are from namespace origin.
  void store(llvm::Instruction &At, llvm::Value *Stored, llvm::Value *Pointers,
             u32 Flags, llvm::Value *Mask = nullptr);

  /// \p At hands \p Passed to another function, where its origin is unknown.
  void expose(llvm::Instruction &At, llvm::Value *Passed);

  /// \p At calls \p Used, or, with \p OnlyCode, hands it to a function that
  /// may.
  void refuseTainted(llvm::Instruction &At, llvm::Value *Used, bool OnlyCode);

private:
  /// A value that accompanies words from their roots through phis and selects.
  using Companions = llvm::DenseMap<Word::Key, llvm::Value *>;
  using LeafEmitter = llvm::function_ref<llvm::Value *(Word, Source)>;

  llvm::Value *companion(Word Root, llvm::Type *Ty, Companions &Made,
                         LeafEmitter OfLeaf);
  bool isFresh(Word Root, const llvm::Instruction &At) const;
  llvm::Value *lookUpOrigin(Word Root);
  llvm::Value *originOf(Word Root, Sources From, llvm::Instruction &At);
  llvm::CallInst *lookUpTaint(llvm::StringRef Entry, Word Root, bool OnlyCode,
                              llvm::Type *Result);

  Runtime &Emit;
  Tracer &Trace;
  llvm::AAResults &Aliases;
  Companions Origins;
  Companions Taints[2]; ///< By OnlyCode.
};

} // namespace mvx::marks

#endif
