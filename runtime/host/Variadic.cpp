// Matches announced code pointers with the arguments of the next va_start.

#include "runtime/host/Variadic.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"
#include "runtime/host/Provenance.h"

namespace mvx {

constexpr u64 IntegerRegisterBytes = 6 * WordSize;

/// A function may call va_start again, so newer ones push older ones out.
static thread_local u64 Announced[8];
static thread_local u8 AnnouncedCount;

void passVariadic(u64 Word) {
  if (!isCode(Word) || std::ranges::count(Announced, Word) != 0)
    return;
  Announced[AnnouncedCount++ % std::size(Announced)] = Word;
  raiseAlert(alert::Variadic);
}

static void vouchAnnounced(Range Words) {
  for (u64 Slot = Words.Begin; Slot < Words.end(); Slot += WordSize) {
    // The arguments may end, and the stack with them, at any page.
    if (Slot % PageSize == 0 && !isReadable(Slot))
      return;
    u64 Word = *toPointer<u64>(Slot);
    if (codeFilter()[filterIndex(Word)] && std::ranges::count(Announced, Word))
      vouchSlot(Slot);
  }
}

void receiveVariadic(const VariadicList &List, bool IsGate) {
  Range Registers{List.SavedRegisters + List.IntegerOffset,
                  IntegerRegisterBytes - List.IntegerOffset};
  clearMarks(Registers);
  if (IsGate)
    vouchObject(Registers);
  if (Announced[0] == 0)
    return;
  constexpr u64 MostStackBytes = 64 * WordSize;
  vouchAnnounced(Registers);
  vouchAnnounced({List.StackArguments, MostStackBytes});
}

} // namespace mvx
