// Runs a gate's generated pointer list.

#ifndef MVX_RUNTIME_HOST_POINTERLISTS_H
#define MVX_RUNTIME_HOST_POINTERLISTS_H

#include "runtime/protocol/Module.h"

namespace mvx {

/// Decides what an unmarked code address in a slot is. After the host has run,
/// code built without the flag put it there. After a commit, the compartment
/// must have turned a pointer towards it: it is part of a fake table.
struct ListWalk {
  const Gate *Blamed = nullptr; ///< Null after the host has run.
  /// A call-out that replaces a callback unasked has more likely overflowed.
  bool SparesReplaced = false;
};

} // namespace mvx

#endif
