// Accesses to host memory that may be unmapped or read-only.

#ifndef MVX_RUNTIME_HOST_FAULTS_H
#define MVX_RUNTIME_HOST_FAULTS_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// Installs the handler that the functions below rely on. It passes all other
/// faults on as if the program's own disposition were in place.
void armFaultHandler();

/// Puts the program's own disposition of \p Signal back, so that it can read or
/// change it. If this returns true, call resumeFaultHandler() afterwards.
bool suspendFaultHandler(int Signal);
void resumeFaultHandler(int Signal);

/// Copies a line, each aligned word at once. Returns false on a fault.
bool tryCopyLine(void *To, const void *From) asm("mvx_try_copy_line");

/// Copies the bytes of a line whose bit in \p Changed is set, and touches no
/// other. Returns false on a fault.
bool tryMergeLine(
    u8 *To, const u8 *From,
    const u64 (&Changed)[LineSize / 64]) asm("mvx_try_merge_line");

/// Reads a word through a pointer that may be garbage in a correct program. It
/// asks the kernel about a page it has not seen before, so it works on a thread
/// that blocks SIGSEGV. It never reads the runtime's own memory.
bool tryLoad(u64 Address, u64 &Word);

/// Asks the kernel about the page of \p Address. Needs no handler.
bool isReadable(u64 Address);

} // namespace mvx

#endif
