// Finds the copy of the runtime that serves the process.

#include "runtime/host/Election.h"
#include "runtime/host/Fatal.h"

#include <cerrno>
#include <dlfcn.h>

// A static executable needs no pinning, and should not be made to link dlopen.
#pragma weak dlopen

namespace mvx {

[[gnu::used]] constinit const Services OwnServices = {&OwnServices,
#define MVX_ADDRESS(NAME) &(NAME),
                                                      MVX_SERVICES(MVX_ADDRESS)
#undef MVX_ADDRESS
};

namespace {

/// The same in every version. The note's type is the ProtocolVersion.
struct RuntimeNote {
  static constexpr char OurName[4] = "MVX";

  Elf64_Nhdr Header;
  char Name[sizeof(OurName)];
  i32 ServicesOffset; ///< From this field, so that it needs no relocation.

  bool isOurs() const {
    return Header.n_namesz == sizeof(Name) &&
           Header.n_descsz == sizeof(ServicesOffset) &&
           __builtin_memcmp(Name, OurName, sizeof(Name)) == 0;
  }
  const Services &services() const {
    return *toPointer<Services>(toAddress(&ServicesOffset) + ServicesOffset);
  }
};

} // namespace

/// Never called: only assembly in a function can take a constant as an operand.
[[gnu::used]] static void defineNote() {
  asm(".pushsection .note.mvx, \"a\", @note\n"
      ".balign 4\n"
      ".long 4, 4, %c0\n"
      ".asciz \"MVX\"\n"
      ".long mvx_services - .\n"
      ".popsection"
      :
      : "i"(ProtocolVersion));
}

static const RuntimeNote *findNote(const dl_phdr_info &Info) {
  for (const Elf64_Phdr &Header : std::span(Info.dlpi_phdr, Info.dlpi_phnum)) {
    if (Header.p_type != PT_NOTE)
      continue;
    const Range Notes{Info.dlpi_addr + Header.p_vaddr, Header.p_memsz};
    const u64 Unit = Header.p_align == 8 ? 8 : 4;
    for (u64 At = Notes.Begin; Notes.contains({At, sizeof(RuntimeNote)});) {
      const auto *Note = toPointer<RuntimeNote>(At);
      if (Note->isOurs())
        return Note;
      At = alignUp(At + sizeof(Elf64_Nhdr) + Note->Header.n_namesz, Unit);
      At = alignUp(At + Note->Header.n_descsz, Unit);
    }
  }
  return nullptr;
}

static const link_map *thisModule() {
  dl_find_object Found;
  return _dl_find_object(toPointer<void>(toAddress(&thisModule)), &Found) == 0
             ? Found.dlfo_link_map
             : nullptr;
}

bool loaderHasFinished() {
  // libc names the program when it starts. The second test is for dlopen.
  return program_invocation_name && *program_invocation_name && thisModule();
}

const Services &electRuntime() {
  const RuntimeNote *First = nullptr;
  const char *Name = nullptr;
  eachLoadedModule([&](const dl_phdr_info &Info) {
    First = findNote(Info);
    Name = *Info.dlpi_name ? Info.dlpi_name : "the executable";
    return !First;
  });
  if (!First)
    fatal("the section .note.mvx is missing; do not strip or discard it");
  if (First->Header.n_type != ProtocolVersion)
    fatal("%s was built for protocol version %u and another module for version "
          "%u; rebuild both with the same mvx-clang",
          Name, First->Header.n_type, ProtocolVersion);
  const Services &Elected = First->services();
  if (Elected.Self != &Elected)
    fatal("a gate was entered before %s was relocated; move the call out of "
          "the IFUNC resolver",
          Name);
  return Elected;
}

void pinThisModule() {
  const link_map *Map = thisModule();
  if (!Map || !*Map->l_name || !&dlopen)
    return;
  if (!dlopen(Map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
    fatal("cannot keep %s loaded; link it with -z nodelete", Map->l_name);
}

} // namespace mvx
