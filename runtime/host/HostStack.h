// What a gate must know of the stack that it was called on.

#ifndef MVX_RUNTIME_HOST_HOSTSTACK_H
#define MVX_RUNTIME_HOST_HOSTSTACK_H

#include "runtime/protocol/Basics.h"

namespace mvx {

class HostStack {
public:
  /// \p GateFrame is the frame record of the function that the stub called.
  void enter(u64 GateFrame);

  /// The runtime's own frames, which no gate may write.
  Range runtimeFrames() const {
    u64 Here = toAddress(__builtin_frame_address(0)) - FrameAllowance;
    return {Here, Frame + 2 * WordSize - Here};
  }

  /// Whether \p Address is near enough to lie in a caller's frame.
  bool mayBeInCaller(u64 Address) const {
    return Address + LineSize - Frame < u64{1} << 30;
  }

  /// Unwinds the stack, so ask only about a word that holds a code address.
  static bool isReturnSlot(u64 Address);

  /// A signal handler that interrupts a variant runs on that variant's stack.
  /// Its frames are the program's memory all the same.
  bool isHandlerFrame(u64 Line) const {
    return Handler.overlaps({Line, LineSize});
  }

private:
  /// For the frames that the write-back itself will need.
  static constexpr u64 FrameAllowance = 512;

  u64 Frame = 0;
  Range Handler;
};

} // namespace mvx

#endif
