// Finds the functions to forward to, and decides whether guards are sound.

#include "runtime/host/heap/Next.h"
#include "runtime/host/Fatal.h"
#include "runtime/host/GuardsHeap.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/heap/Quarantine.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
// The bodies of the program's own definitions.
#define MVX_INTERPOSED(NAME)                                                   \
  [[gnu::weak, gnu::visibility("hidden")]] decltype(::NAME) __mvx_own_##NAME;
#include "runtime/protocol/Interposed.def"

// operator new, and the sized operator delete.
[[gnu::weak, gnu::visibility("default")]] void *_Znwm(size_t);
[[gnu::weak, gnu::visibility("default")]] void _ZdlPvm(void *, size_t);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace mvx::heap {

MVX_STATE Functions Next = {};
MVX_STATE std::atomic<Mode> CurrentMode;
MVX_STATE bool KnowsUsableSize;
MVX_STATE static bool AllInterposed;

template <typename T> static const link_map *moduleOf(T *Function) {
  dl_find_object Found;
  return _dl_find_object(toPointer<void>(toAddress(Function)), &Found) == 0
             ? Found.dlfo_link_map
             : nullptr;
}

template <typename T>
static void resolveOne(const char *Name, T *&Slot, T *Interposer, T *Own) {
  void *Following = dlsym(RTLD_NEXT, Name);
  void *Public = dlsym(RTLD_DEFAULT, Name);
  Slot = Own ? Own : reinterpret_cast<T *>(Following);
  if (!Slot)
    fatal("%s was not found; link the program with glibc 2.35 or later", Name);
  // A version script may hide the name, or other code may have defined it.
  AllInterposed &=
      Own ? Public != Following : toAddress(Public) == toAddress(Interposer);
}

// The first allocation comes here, so there is no other thread yet and no error
// for dlsym to free. It allocates nothing when it succeeds.
void resolve() {
  KeepErrno Errno;
  AllInterposed = true;
#define MVX_INTERPOSED(NAME)                                                   \
  resolveOne(#NAME, Next.NAME, &__mvx_heap_##NAME, &__mvx_own_##NAME);
#include "runtime/protocol/Interposed.def"
  CurrentMode = Mode::Forwarding;
}

/// Later, dlsym could discard an error that the program has yet to read.
[[gnu::constructor(0)]] static void resolveAtStart() { next(); }

static bool comesFrom(const link_map *Module) {
  bool All = true;
#define MVX_ALLOCATION(NAME, SIGNATURE) All &= moduleOf(Next.NAME) == Module;
#define MVX_INTERPOSED(NAME)
#include "runtime/protocol/Interposed.def"
  return All;
}

} // namespace mvx::heap

namespace mvx {

bool startHeapGuards() {
  using namespace heap;
  const link_map *Allocator = moduleOf(next().malloc);
  const link_map *Executable = moduleOf(&resolve);
  const link_map *OperatorNew = moduleOf(&_Znwm);
  const bool IsGlibc = comesFrom(moduleOf(&gnu_get_libc_version));
  // An allocator's own operators bypass malloc and free. Its sized delete would
  // be told the wrong size for a block that another operator new had from here.
  const bool HasOperators =
      Allocator != Executable && moduleOf(&_ZdlPvm) == Allocator;
  if (!AllInterposed || (HasOperators && OperatorNew != Allocator))
    return false;

  KnowsUsableSize = moduleOf(Next.malloc_usable_size) == Allocator;
  TheHeap.SeesEveryRelease = !HasOperators;
  TheHeap.OnlyGlibc = IsGlibc && OperatorNew != Executable;
  openQuarantine();
  CurrentMode = IsGlibc ? Mode::Glibc : Mode::OtherAllocator;
  return true;
}

} // namespace mvx
