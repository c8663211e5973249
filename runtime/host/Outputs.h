// What a call-out writes into the compartment's buffers. It goes to scratch
// memory first, and the variants write it as their own, so that the commit
// judges an overflow like any other.

#ifndef MVX_RUNTIME_HOST_OUTPUTS_H
#define MVX_RUNTIME_HOST_OUTPUTS_H

#include "runtime/host/Blocks.h"
#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Records.h"

namespace mvx {

class Outputs {
public:
  /// Points the output arguments among \p Words at scratch memory.
  void redirect(const CallOut &Row, u64 *Words, u64 Count, Blocks &Allocated);

  /// Says in \p Result what the call wrote. \p Returned may be a pointer to it.
  void collect(u64 &Returned, ResultRecord &Result, Blocks &Allocated);

  /// Copies the part of output number \p Index that lies in \p Line.
  void read(u64 Index, u64 Line, u8 (&Bytes)[LineSize]) const;

  void clear() {
    Count = 0;
    Scratch.clear();
  }

private:
  struct Output {
    const Parameter *Described;
    Range Room;
    u64 ItemSize;
    u64 Offset; ///< In Scratch.
    bool InPlace;
  };

  u64 sizeWritten(const Output &Each, u64 Returned) const;

  Output Pending[MaxOutputs];
  unsigned Count = 0;
  Buffer<u8> Scratch;
};

} // namespace mvx

#endif
