// The definitions that the interposer stands in front of: the program's own, or
// those of the next library in load order.

#ifndef MVX_RUNTIME_HOST_HEAP_NEXT_H
#define MVX_RUNTIME_HOST_HEAP_NEXT_H

#include "runtime/host/State.h"

#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::noreturn]] void __longjmp_chk(jmp_buf, int) noexcept;

namespace mvx::heap {

struct Functions {
#define MVX_INTERPOSED(NAME) decltype(&::NAME) NAME;
#include "runtime/protocol/Interposed.def"
};

enum class Mode : unsigned char {
  Unresolved,
  Forwarding, ///< There is no gate yet, or there can be no guards.
  Glibc,
  OtherAllocator,
};

/// Written before there is a second thread.
MVX_EXTERN_STATE Functions Next;
/// Only moves forwards (release).
MVX_EXTERN_STATE std::atomic<Mode> CurrentMode;
/// Whether Next.malloc_usable_size knows the blocks of Next.malloc.
MVX_EXTERN_STATE bool KnowsUsableSize;

void resolve();

inline Mode mode() { return CurrentMode.load(std::memory_order_acquire); }
inline bool isGuarding() { return mode() >= Mode::Glibc; }

inline const Functions &next() {
  if (mode() == Mode::Unresolved) [[unlikely]]
    resolve();
  return Next;
}

} // namespace mvx::heap

// Each is defined as __mvx_heap_NAME, which no version script or --wrap moves.
#pragma GCC visibility push(hidden)
extern "C" {
#define MVX_INTERPOSED(NAME) decltype(::NAME) __mvx_heap_##NAME;
#include "runtime/protocol/Interposed.def"
}
#pragma GCC visibility pop

/// Gives it the public name too, unless the program defines that.
#define MVX_EXPORT(NAME)                                                       \
  asm(".weak " #NAME "\n.type " #NAME ", @function\n"                          \
      ".set " #NAME ", __mvx_heap_" #NAME)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#endif
