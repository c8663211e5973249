// The 8-byte words inside IR values, and where each of them came from.

#ifndef MVX_LLVM_PASSES_MARKSWORDS_H
#define MVX_LLVM_PASSES_MARKSWORDS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/IRBuilder.h"

namespace llvm {
class DominatorTree;
class TargetLibraryInfo;
} // namespace llvm

namespace mvx::marks {

/// The word at a byte offset in a scalar, a vector or an aggregate.
struct Word {
  llvm::Value *Whole;
  uint64_t Offset = 0;

  using Key = std::pair<llvm::Value *, uint64_t>;
  Key key() const { return {Whole, Offset}; }
};

/// A part of a type that can hold a code pointer.
struct Field {
  uint64_t Offset;
  bool IsPointer;
};

llvm::SmallVector<Field> fieldsOf(llvm::Type *Ty, const llvm::DataLayout &DL);

/// The word as an i64.
llvm::Value *extractWord(llvm::IRBuilderBase &Builder, Word Part);

/// The word of a constant, without its tags.
llvm::Constant *constantWord(llvm::Constant &Whole, uint64_t Offset,
                             const llvm::DataLayout &DL);

bool namesFunction(const llvm::Constant &Address);

/// The pointer, or vector of pointers, that \p Loaded was read through; null if
/// it was not read from ordinary memory.
llvm::Value *loadedThrough(llvm::Value &Loaded);

/// The address of a word that is accessed through \p Pointers.
llvm::Value *slotOf(llvm::IRBuilderBase &Builder, llvm::Value *Pointers,
                    uint64_t Offset);

enum class Source : uint8_t {
  Data,
  Pointer,
  Integer,
  LoadedPointer,
  LoadedInteger,
  Choice, ///< A phi or a select.
};

/// What a word can be, over all choices.
struct Sources {
  bool Pointer = false;
  bool Integer = false;
  bool LoadedPointer = false;
  bool LoadedInteger = false;
  /// A LoadedInteger whose source type may have been a pointer.
  bool Punned = false;
  /// Data that input could make equal to a code address.
  bool Number = false;

  bool anyLoad() const { return LoadedPointer || LoadedInteger; }
  bool anyPointer() const { return Pointer || LoadedPointer; }
  bool mayBeCode() const { return anyLoad() || Pointer || Integer; }
};

/// Traces words within a function, whose blocks must not change meanwhile.
class Tracer {
public:
  Tracer(llvm::Function &F, const llvm::DominatorTree &Dominators,
         const llvm::TargetLibraryInfo &Library);

  /// Looks through casts, tags, and moves between aggregates and lanes.
  Word root(Word Part) const;

  Source classify(Word Root) const;

  /// The roots that a Choice chooses from, in the order of its operands.
  llvm::SmallVector<Word> choicesOf(Word Root) const;

  /// Empty if \p User can only see data in \p Root.
  Sources sourcesOf(Word Root, const llvm::Instruction &User);

  bool isLibraryCall(const llvm::CallBase &Call) const;

private:
  bool isDereferenced(llvm::Value &Pointer, const llvm::Instruction &At) const;
  Source classifyCall(const llvm::CallBase &Call, bool IsPointer) const;

  const llvm::DataLayout &DL;
  const llvm::DominatorTree &Dominators;
  const llvm::TargetLibraryInfo &Library;
  bool Unoptimised;
  llvm::DenseMap<Word::Key, Sources> Known;
};

} // namespace mvx::marks

#endif
