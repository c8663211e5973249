// Code pointers among variadic arguments. The code generator stores those, and
// nothing tells the callee which they are or where they end. So the caller
// announces each one, and va_start vouches for the words that hold it.

#ifndef MVX_RUNTIME_HOST_VARIADIC_H
#define MVX_RUNTIME_HOST_VARIADIC_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// The x86-64 va_list.
struct VariadicList {
  u32 IntegerOffset;
  u32 VectorOffset;
  u64 StackArguments;
  u64 SavedRegisters;
};

void passVariadic(u64 Word);

/// A gate's caller may have been built without the flag, and announced nothing.
/// So for a gate, any function's address in a register counts.
void receiveVariadic(const VariadicList &List, bool IsGate);

} // namespace mvx

#endif
