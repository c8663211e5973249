// The counts that `stats=1` prints.

#ifndef MVX_RUNTIME_HOST_STATISTICS_H
#define MVX_RUNTIME_HOST_STATISTICS_H

#include "runtime/host/Output.h"

namespace mvx {

/// Each activation has its own, so that threads share no counter.
struct Statistics {
  u64 Gates = 0;
  u64 CallOuts = 0;
  u64 Lines = 0;
};

/// Prints the sums over the process, if the options ask for that.
void printStatistics(Output &Out);

} // namespace mvx

#endif
