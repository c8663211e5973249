// The executable and the shared libraries that are loaded: where their code is,
// and what a commit must not change. Queries are lock-free.

#ifndef MVX_RUNTIME_HOST_MODULES_H
#define MVX_RUNTIME_HOST_MODULES_H

#include "runtime/host/Shadow.h"
#include "runtime/protocol/Padding.h"
#include "runtime/protocol/Provenance.h"

#include <link.h>
#include <span>

namespace mvx {

constexpr unsigned MaxModules = 4096;

/// The end of the loader's list as it was last seen, starting with a module
/// that cannot be unloaded. Written under the loader's lock.
struct WatchedLink {
  std::atomic<const link_map *> Map;
  std::atomic<const void *> Dynamic;
};
MVX_EXTERN_STATE WatchedLink WatchedLinks[MaxModules + 1];

/// For each index, how many ranges of code have such addresses.
MVX_EXTERN_STATE u8 CodeFilter[FilterSize];

/// The alerts that every attached module has been given.
MVX_EXTERN_STATE std::atomic<u8> RaisedAlerts;

/// How often the modules were looked at anew.
MVX_EXTERN_STATE std::atomic<u64> ModuleChanges;

/// Takes the loader's lock.
void rescanModules();

/// Notices modules that came or went, and vouches for their relocations. Costs
/// a few loads when nothing did.
inline void refreshModules() {
  // A link is read only once the one before was seen to lead to it, so this
  // does not walk into what dlclose has freed.
  const WatchedLink *Link = WatchedLinks;
  const link_map *Map = Link->Map.load(std::memory_order_acquire);
  while (Map && Map->l_ld == Link->Dynamic.load(std::memory_order_relaxed)) {
    const link_map *Next = (++Link)->Map.load(std::memory_order_acquire);
    if (__atomic_load_n(&Map->l_next, __ATOMIC_RELAXED) != Next)
      break;
    if (!Next)
      return;
    Map = Next;
  }
  rescanModules();
}

/// Indexed by bits 16 to 31 of a word: 0 if no such address is code.
inline const u8 *codeFilter() { return CodeFilter; }

/// Whether the low six bytes of \p Word lie in a module's code.
bool isCode(u64 Word);

/// Whether \p Address starts a function, as far as unwind tables tell. True for
/// a PLT entry and for code that has no table. Cached.
bool isFunctionEntry(u64 Address);

bool overlapsProtected(Range Bytes);

/// Whether \p Bytes overlap a module's read-only memory, a GOT, or the
/// runtime's variables. Quick for memory outside modules.
inline bool isProtected(Range Bytes) {
  if (Bytes.Size <= PageSize - Bytes.Begin % PageSize) [[likely]] {
    ChunkShadow *Shadow = findShadow(Bytes.Begin);
    if (!Shadow || !Shadow->module(Bytes.Begin).load(std::memory_order_relaxed))
      return false;
  }
  return overlapsProtected(Bytes);
}

/// What a protected module's compiled code and its copy of the runtime hold.
struct Attachment {
  u8 *NotCode;
  std::atomic<u8> *Alerts;
  Range State;
  const u64 *StaticSlots; ///< Ends with 0; may be null.
  std::span<const u64> Exposed;
  std::span<const GuardedGlobal> Globals;
};

/// Keeps the module's filter and alerts up to date until it detaches, which
/// leaves them on the safe side. Attaching twice is harmless.
void attachModule(const Attachment &New);
void detachModule(const Attachment &Old);

/// Of the modules that are attached, and of those that will be.
void guardGlobalsOfModules();
const GuardedGlobal *guardedGlobalAt(u64 Address);

void broadcastAlert(u8 Alert);

inline void raiseAlert(u8 Alert) {
  if (!(RaisedAlerts.load(std::memory_order_acquire) & Alert)) [[unlikely]]
    broadcastAlert(Alert);
}

/// Calls \p Visit with each module's dl_phdr_info until it returns false. The
/// loader's lock, which is recursive, is held meanwhile.
template <typename Visitor> void eachLoadedModule(Visitor Visit) {
  dl_iterate_phdr(
      [](dl_phdr_info *Info, size_t, void *Context) {
        return (*static_cast<Visitor *>(Context))(*Info) ? 0 : 1;
      },
      &Visit);
}

} // namespace mvx

#endif
