// The blocks that a gate has allocated and released since its last commit.

#ifndef MVX_RUNTIME_HOST_BLOCKS_H
#define MVX_RUNTIME_HOST_BLOCKS_H

#include "runtime/host/Buffer.h"
#include "runtime/host/Guards.h"
#include "runtime/protocol/Module.h"

#include <span>

namespace mvx {

class Blocks {
public:
  /// Makes \p Block, from the function in \p Row, read as zero. The whole lines
  /// of a large one are left until the commit: the variants are only told that
  /// they are zero, and input may yet fill them.
  void allocated(Range Block, u16 Row, bool Undoable);

  bool isFresh(u64 Line) const {
    return std::ranges::any_of(
        recent(), [&](const Large &Each) { return Each.Fresh.contains(Line); });
  }

  /// Whether nothing but the gate knows of \p Bytes, and so they hold nothing
  /// from before it.
  bool isNew(Range Bytes) { return largeAround(Bytes) != nullptr; }

  /// The host has written the first \p Size bytes of \p Room, which isNew().
  void filled(Range Room, u64 Size);

  /// The allocator must not reuse a block whose lines the variants hold.
  void holdRelease(const Site &Made, u64 Target, const u64 *Words);

  /// Poisons a block, in a way that undo() takes back.
  void poison(const Object &Block);

  // What undo() takes back of pools.
  void noteOpened(const Object &Block) { Poisoned.push(Block); }
  void noteGuarded(Range Footprint) { PoolBlocks.push(Footprint); }

  /// Whether so much is held that a commit should let it go.
  bool holdsTooMuch(bool Undoable) const;

  /// Before the write-back.
  void zeroFreshLines();
  /// After it.
  void committed();

  /// The gate will never commit. Frees what it allocated, if that was noted.
  void undo();

private:
  struct Large {
    Range Whole;
    Range Fresh;
    bool IsZero; ///< The allocator has seen to it, or nobody will look.
  };
  struct Release {
    const Site *Made;
    u64 Target;
    u64 Words[3];
  };
  struct Allocation {
    u64 Address;
    u16 Row;
  };

  std::span<const Large> recent() const {
    return {Recent, std::min(Count, std::size(Recent))};
  }
  Large *largeAround(Range Bytes);
  void forget();

  Large Recent[8];
  u64 Count = 0;
  u64 BytesSinceCommit = 0;
  Buffer<Release> Held;
  Buffer<Object> Poisoned;
  Buffer<Range> PoolBlocks;
  Buffer<Allocation> Allocations;
};

} // namespace mvx

#endif
