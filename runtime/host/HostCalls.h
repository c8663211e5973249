// What happens around a call of a function in the call-out table, whether
// compiled host code makes it or the runtime does for the compartment.

#ifndef MVX_RUNTIME_HOST_HOSTCALLS_H
#define MVX_RUNTIME_HOST_HOSTCALLS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

enum class Caller : u8 { Host, Compartment };

/// Refuses to send code pointers: for the host, those that the compartment
/// wrote; for the compartment, any. Prepares for the row's role. Returns a
/// token for afterHostCall. Both leave errno alone.
u64 beforeHostCall(u16 Row, const u64 *Words, u64 Count, Caller By);

/// \p Words are the arguments again.
void afterHostCall(u16 Row, const u64 *Words, u64 Result, u64 Token);

/// Whether a call was seen to map memory that other processes can see.
bool hasMappedSharedMemory();
/// Likewise, memory that reading or writing a file can see.
bool hasMappedFiles();

} // namespace mvx

#endif
