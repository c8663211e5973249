// The blocks that a gate has allocated and released since its last commit.

#ifndef MVX_RUNTIME_HOST_BLOCKS_H
#define MVX_RUNTIME_HOST_BLOCKS_H

#include "runtime/host/Buffer.h"
#include "runtime/protocol/Module.h"

#include <span>

namespace mvx {

class Blocks {
public:
  /// Makes \p Block read as zero. Whole lines of a large one are left as they
  /// are: the variants are told that they are zero, and write them back whole.
  void allocated(Range Block) {
    u64 First = alignUp(Block.Begin, LineSize);
    u64 Last = alignDown(Block.end(), LineSize);
    BytesSinceCommit += Block.Size;
    if (Block.Size < LargeBlock) {
      memset(toPointer<void>(Block.Begin), 0, Block.Size);
      return;
    }
    memset(toPointer<void>(Block.Begin), 0, First - Block.Begin);
    memset(toPointer<void>(Last), 0, Block.end() - Last);
    Recent[Count++ % std::size(Recent)] = {Block, {First, Last - First}};
  }

  bool isFresh(u64 Line) const {
    return std::ranges::any_of(
        recent(), [&](const Large &Each) { return Each.Fresh.contains(Line); });
  }

  /// Whether the host may write \p Bytes ahead of the commit, because nothing
  /// but the gate knows of them. From then on they are fetched.
  bool claimForInput(Range Bytes) {
    for (Large &Each : std::span(Recent, recent().size()))
      if (Each.Whole.contains(Bytes)) {
        Each.Fresh = {};
        return true;
      }
    return false;
  }

  /// The allocator must not reuse a block whose lines the variants hold.
  void holdRelease(const Site &Made, u64 Target, const u64 *Words) {
    Release &Kept = *Held.extend(1);
    Kept = {&Made, Target, {}};
    std::copy_n(Words,
                std::min(Made.Words.ArgumentWords, std::size(Kept.Words)),
                Kept.Words);
  }

  /// Whether so much is held that a commit should let it go.
  bool holdsTooMuch() const {
    return Held.size() >= MostHeld ||
           (Held.size() != 0 && BytesSinceCommit >= MostBytes);
  }

  void committed() {
    Count = BytesSinceCommit = 0;
    for (Release &Each : Held)
      Each.Made->Thunk(Each.Target, Each.Words);
    Held.clear();
  }

  /// What an interrupted gate released never took effect.
  void discard() {
    Held.clear();
    committed();
  }

private:
  static constexpr u64 LargeBlock = 4 * LineSize;
  static constexpr u64 MostHeld = 4096;
  static constexpr u64 MostBytes = u64{4} << 20;

  struct Large {
    Range Whole;
    Range Fresh;
  };
  struct Release {
    const Site *Made;
    u64 Target;
    u64 Words[3];
  };

  std::span<const Large> recent() const {
    return {Recent, std::min(Count, std::size(Recent))};
  }

  /// An older block is fetched like any memory.
  Large Recent[8];
  u64 Count = 0;
  u64 BytesSinceCommit = 0;
  Buffer<Release> Held;
};

} // namespace mvx

#endif
