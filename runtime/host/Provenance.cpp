// The rules by which a store in host code vouches for a word.

#include "runtime/host/Provenance.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"

namespace mvx {

// Where an origin holds its mark.
constexpr unsigned KindShift = 8;
constexpr unsigned SecretShift = 16;

u32 originOfLoad(u64 Slot, u64 Word, u32 Unmarked) {
  Mark Found = markOf(Slot, Word);
  if (Found.empty())
    return Unmarked;
  return origin::Marked | static_cast<u32>(Found.Kind) << KindShift |
         u32{Found.SecretBytes} << SecretShift;
}

static Mark markFor(u64 Slot, u64 Word, u32 Origin) {
  Mark New{Slot, Word & CodePointerBits};
  u32 Source = Origin & origin::SourceBits;
  if (Source == origin::Marked) {
    New.Kind = static_cast<MarkKind>(static_cast<u8>(Origin >> KindShift));
    New.SecretBytes = static_cast<u8>(Origin >> SecretShift);
  } else if ((Source == origin::Pointer && isCode(Word)) ||
             (Source == origin::Integer && isExposed(Word))) {
    New.Kind = MarkKind::Vouched;
  }
  return New;
}

void markStore(u64 Slot, u64 Word, u32 Origin) {
  Mark New = markFor(Slot, Word, Origin);
  if (New.empty())
    return;
  if (New.vouched() && (Origin & (origin::Exposes | origin::Atomic)))
    expose(Word);
  if (New.vouched() && (Origin & origin::Atomic)) {
    // The new mark must serve the old value too, until the store is done.
    u64 Held = __atomic_load_n(toPointer<u64>(Slot), __ATOMIC_RELAXED);
    Mark Old = markOf(Slot, Held);
    if (Old.Kind == MarkKind::Tainted && (Origin & origin::MayFail))
      return;
    if (Old.vouched())
      expose(Held);
    New.Atomic = true;
  }
  setMark(New);
}

void exposeIfVouched(u64 Word, u32 Origin) {
  if (markFor(0, Word, Origin).vouched())
    expose(Word);
}

void vouchSlot(u64 Slot) {
  u64 Value = markedValue(Slot);
  if (isCode(Value) && markOf(Slot, Value).empty())
    setMark({Slot, Value, MarkKind::Vouched});
}

void vouchObject(Range Object) {
  refreshModules();
  for (u64 Slot = alignUp(Object.Begin, WordSize);
       Object.contains({Slot, WordSize}); Slot += WordSize)
    if (isFunctionEntry(markedValue(Slot)))
      vouchSlot(Slot);
}

} // namespace mvx
