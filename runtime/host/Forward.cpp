// Forwarded call-outs that the runtime has a part in: allocation, release,
// pools and range checks. They run before the followers have agreed, so all
// that they do to the host can be undone.

#include "runtime/host/Activation.h"
#include "runtime/host/Faults.h"

namespace mvx {

/// Returns false if the release must not happen.
bool Activation::admitRelease(u64 Address, ObjectKind From) {
  std::optional<Object> Block = blockAt(Address);
  if (Block && Block->Freed) {
    Variants.report({Divergence::DoubleFree, Address, 0, 0, Block});
    return false;
  }
  // A pool may manage any memory.
  if (!Block && From == ObjectKind::HeapBlock &&
      (DataStack.contains(Address) || cannotBeBlock(Address))) {
    Variants.report({Divergence::InvalidFree, Address});
    return false;
  }
  return true;
}

void Activation::checkRange(Range Bytes) {
  if (Bytes.Begin == 0 || Bytes.Size == 0)
    return;
  Finding Found{Divergence::BadRange, Bytes.Begin};
  if (!Range{0, AddressLimit}.contains(Bytes))
    return Variants.report(Found);
  if (std::optional<Finding> Local = Variants.findLocalGuard(Bytes))
    Found = *Local;
  else if (std::optional<u64> Poisoned = firstPoisoned(Bytes))
    Found = poisonedAccess(*Poisoned, /*Wrote=*/false);
  else if (u64 Word = 0; tryLoad(alignDown(Bytes.Begin, WordSize), Word) &&
                         tryLoad(alignDown(Bytes.end() - 1, WordSize), Word))
    return;
  Found.Kind = Divergence::BadRange;
  Variants.report(Found);
}

bool Activation::prepareForward(const Request &Asked) {
  auto &Echo =
      Variants.append<EchoRecord>(RecordKind::Echo, Asked.Count * WordSize);
  Echo.Target = Asked.Address;
  Echo.Site = Asked.Site;
  copyWords(payloadOf<u64>(Echo), Asked.Words, Asked.Count);

  Call.Rekeyed = {};
  u64 Address = Asked.Words[0];
  auto Poison = [&](bool PoolsOnly) {
    std::optional<Object> Block = blockAt(Address);
    if (!Block || Block->Freed ||
        (PoolsOnly && Block->Kind != ObjectKind::PoolBlock))
      return;
    Heap.poison(*Block);
    Call.Rekeyed = Block->Footprint;
  };
  switch (callOut(Asked.Row).Does) {
  case Role::Releases:
    if (Address != 0 && admitRelease(Address, ObjectKind::HeapBlock)) {
      Heap.holdRelease(*Call.Shape, Asked.Address, Asked.Words);
      Poison(/*PoolsOnly=*/false);
    }
    return false;
  case Role::GuardsPoolBlock:
    // The data stack has no shadow of its own to clear.
    if (!DataStack.contains(Address))
      Invoked.Words[0] = guardPoolBlock(Address, Asked.Words[1]);
    return false;
  case Role::ReleasesPoolBlock:
    admitRelease(Address, ObjectKind::PoolBlock);
    if (std::optional<Object> Block = blockAt(Address)) {
      Heap.noteOpened(*Block);
      Call.Rekeyed = Block->Footprint;
    }
    Invoked.Words[0] = rawPoolPointer(Address);
    return false;
  case Role::PoisonsPoolBlock:
    Poison(/*PoolsOnly=*/true);
    return false;
  case Role::ChecksRange:
    checkRange({Address, Asked.Words[1]});
    return false;
  default:
    return true;
  }
}

void Activation::finishForward(ResultRecord &Result) {
  const CallOut &Row = callOut(Call.Row);
  u64 Returned = Invoked.Words[0];
  Result.Rekeyed = Call.Rekeyed;
  bool FromPool = Row.Does == Role::GuardsPoolBlock;
  if ((Row.Does != Role::Allocates && !FromPool) || Returned == 0)
    return;

  Range Bytes{Returned,
              FromPool ? Call.Arguments[1] : Row.blockSize(Call.Arguments)};
  if (std::optional<Object> Block = blockAt(Returned))
    Result.Rekeyed = Block->Footprint;
  if (FromPool) {
    // A pool that is reset leaves guards, which the new block has replaced.
    Result.Rekeyed = {Call.Arguments[0], Bytes.Size + PoolPadding};
    if (Variants.Undoable && Returned != Call.Arguments[0])
      Heap.noteGuarded(Result.Rekeyed);
    // Its bytes are the pool's until the commit, so the variants write them.
    if (!Heap.isNew(Bytes)) {
      Result.Changed = Bytes;
      Result.ChangedHow = Change::Reused;
    }
    return;
  }
  Result.Changed = Bytes;
  Result.ChangedHow = Change::Zeroed;
  clearMarks(Bytes);
  Heap.allocated(Bytes, Call.Row, Variants.Undoable);
}

} // namespace mvx
