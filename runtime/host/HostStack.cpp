// Walks the host's frames.

#include "runtime/host/HostStack.h"
#include "runtime/host/Shadow.h"

#include <unwind.h>

namespace mvx {

/// Calls \p Visit(stack pointer, code address, whether a signal stopped it
/// there) for each frame, innermost first, until it returns false.
template <typename Visitor> static void eachFrame(Visitor Visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context *Frame, void *Given) {
        int Interrupted = 0;
        u64 Place = _Unwind_GetIPInfo(Frame, &Interrupted);
        return (*static_cast<Visitor *>(Given))(_Unwind_GetCFA(Frame), Place,
                                                Interrupted != 0)
                   ? _URC_NO_REASON
                   : _URC_NORMAL_STOP;
      },
      &Visit);
}

void HostStack::enter(u64 GateFrame) {
  Frame = GateFrame;
  Handler = {};
  if (isOwn(GateFrame)) [[unlikely]]
    eachFrame([&](u64 StackPointer, u64 /*Place*/, bool Interrupted) {
      if (Interrupted)
        Handler = {Frame, StackPointer - Frame};
      return !Interrupted;
    });
}

bool HostStack::isReturnSlot(u64 Address) {
  bool Found = false;
  eachFrame([&](u64 StackPointer, u64 Place, bool Interrupted) {
    Found = !Interrupted && StackPointer - WordSize == Address &&
            *toPointer<u64>(Address) == Place;
    return !Found;
  });
  return Found;
}

} // namespace mvx
