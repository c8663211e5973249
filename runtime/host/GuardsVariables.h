// Guards around the host's locals and globals, which compiled code has padded.

#ifndef MVX_RUNTIME_HOST_GUARDSVARIABLES_H
#define MVX_RUNTIME_HOST_GUARDSVARIABLES_H

#include "runtime/host/Guards.h"

namespace mvx {

/// Only locals on \p Stack, the calling thread's own, will be guarded. Nothing
/// tells when a coroutine's stack is abandoned.
void adoptThreadStack(Range Stack);
bool isOnThreadStack(u64 Address);

/// \p Name may be null.
void guardLocal(Range Bytes, const char *Name);
void unguardLocal(Range Bytes);

void guardGlobal(Range Bytes);
void unguardGlobal(Range Bytes);

/// The local or global that starts at \p Address.
std::optional<Object> variableAt(u64 Address);

} // namespace mvx

#endif
