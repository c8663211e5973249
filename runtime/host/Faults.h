// Accesses to host memory that may be unmapped or read-only.

#ifndef MVX_RUNTIME_HOST_FAULTS_H
#define MVX_RUNTIME_HOST_FAULTS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// Installs the handler that the functions below rely on. It passes all other
/// faults on as if the program's own disposition were in place.
void armFaultHandler();

/// Copies a line, each aligned word at once. Returns false on a fault.
bool tryCopyLine(void *To, const void *From);

/// Copies the bytes of a line whose bit in \p Changed is set, and touches no
/// other. Returns false on a fault.
bool tryMergeLine(u8 *To, const u8 *From, const u64 (&Changed)[LineSize / 64]);

/// Reads a word through a pointer that may be garbage in a correct program. It
/// asks the kernel about a page it has not seen before, so it works on a thread
/// that blocks SIGSEGV. It never reads the runtime's own memory.
bool tryLoad(u64 Address, u64 &Word);

} // namespace mvx

#endif
