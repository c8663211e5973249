// What a pointer list calls. The memory that it walks may be uninitialised or
// freed, even in a correct program.

#include "runtime/host/PointerLists.h"
#include "runtime/host/CodeWords.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Gates.h"
#include "runtime/host/Report.h"

namespace mvx {

void visitListSlot(ListWalk *Walk, u64 Slot) {
  u64 Word = 0;
  if (!tryLoad(Slot, Word) || !isCodeAddress(Word) ||
      markOf(Slot, Word).Kind != MarkKind::None)
    return;
  Word &= CodePointerBits;
  if (Walk->Blamed) {
    setMark({Slot, Word, MarkKind::Tainted});
    noteOrigin(Word, *Walk->Blamed, 0);
  } else if (isFunctionEntry(Word) &&
             !(Walk->SparesReplaced && markNear(Slot).vouched())) {
    setMark({Slot, Word, MarkKind::Vouched});
  }
}

u64 followListPointer(ListWalk * /*Walk*/, u64 Slot) {
  u64 Word = 0;
  return tryLoad(Slot, Word) ? Word : 0;
}

} // namespace mvx
