// Built without the flag, and linked into the module that is elected.

#include "probe.h"
#include "runtime/host/Marks.h"

using namespace mvx;

static Mark markAt(const void *Slot) {
  return markOf(toAddress(Slot), markedValue(toAddress(Slot)));
}

static void set(void *Slot, MarkKind Kind) {
  setMark({toAddress(Slot), markedValue(toAddress(Slot)), Kind});
}

int is_vouched(const void *Slot) { return markAt(Slot).vouched(); }
int is_tainted(const void *Slot) {
  return markAt(Slot).Kind == MarkKind::Tainted;
}
void set_committed(void *Slot) { set(Slot, MarkKind::Committed); }
void set_tainted(void *Slot) { set(Slot, MarkKind::Tainted); }
void store_plainly(void *Slot, void (*Function)()) {
  __builtin_memcpy(Slot, &Function, sizeof(Function));
}
