// Compares each module's thread-local block with its initial image.

#include "runtime/host/ThreadData.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"
#include "runtime/host/Provenance.h"

#include <dlfcn.h>

namespace mvx {

/// The last value of ModuleChanges at which no module had such values.
MVX_STATE static std::atomic<u64> NoneAt;
static thread_local u64 VouchedAt;

/// Makes the block if the thread has not used it yet. A static executable has
/// no such blocks, and could not link with this function.
static u64 blockOf(const dl_phdr_info &Module) {
  using Resolver = u64(const u64(&ModuleAndOffset)[2]);
  return Module.dlpi_tls_data
             ? toAddress(Module.dlpi_tls_data)
             : reinterpret_cast<Resolver *>(dlsym(
                   RTLD_DEFAULT, "__tls_get_addr"))({Module.dlpi_tls_modid, 0});
}

/// Returns whether the image has any code pointer.
static bool vouchBlock(const dl_phdr_info &Module, const ElfW(Phdr) & Image) {
  bool Found = false;
  for (u64 At = 0; At + WordSize <= Image.p_filesz; At += WordSize) {
    u64 Initial = markedValue(Module.dlpi_addr + Image.p_vaddr + At);
    if (!isFunctionEntry(Initial))
      continue;
    Found = true;
    u64 Block = blockOf(Module);
    if (markedValue(Block + At) == Initial)
      vouchSlot(Block + At);
  }
  return Found;
}

void vouchThreadData() {
  u64 Now = ModuleChanges.load(std::memory_order_relaxed);
  if (NoneAt.load(std::memory_order_relaxed) == Now || VouchedAt == Now)
      [[likely]]
    return;
  KeepErrno Errno;
  bool Found = false;
  eachLoadedModule([&](const dl_phdr_info &Module) {
    for (const auto &Header : std::span(Module.dlpi_phdr, Module.dlpi_phnum))
      if (Header.p_type == PT_TLS)
        Found |= vouchBlock(Module, Header);
    return true;
  });
  VouchedAt = Now;
  if (!Found)
    NoneAt = Now;
}

} // namespace mvx
