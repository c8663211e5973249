// A write that lands on a return address of the host, or on a GOT.
//
// RUN: %like_plain -fno-omit-frame-pointer -Wl,-z,lazy -fuse-ld=lld
// RUN: %caught return-address-overwrite return
// RUN: %caught protected-write got

#include "seeded.h"

#include <link.h>

MVX_UNTRUSTED void set_item(uint64_t *items, long index, uint64_t value) {
  items[index] = value;
}

/// The slot through which the program calls its first lazily bound function
/// whose name is \p wanted.
static uint64_t *got_slot(const char *wanted) {
  const char *base = NULL;
  const char *tables[DT_NUM] = {0};
  extern const char __ehdr_start[];
  for (const ElfW(Dyn) *each = _DYNAMIC; each->d_tag != DT_NULL; ++each)
    if (each->d_tag < DT_NUM)
      tables[each->d_tag] = base + each->d_un.d_ptr;
  const ElfW(Sym) *symbols = (const void *)tables[DT_SYMTAB];
  const ElfW(Rela) *each = (const void *)tables[DT_JMPREL];
  while (strcmp(tables[DT_STRTAB] + symbols[ELF64_R_SYM(each->r_info)].st_name,
                wanted) != 0)
    ++each;
  return (uint64_t *)(__ehdr_start + each->r_offset);
}

__attribute__((noinline)) static void handle(int argc, char **argv) {
  uint64_t items[4] = {0};
  uint64_t *target = &items[3];
  if (has(argc, argv, "return"))
    target = (uint64_t *)__builtin_frame_address(0) + 1;
  if (has(argc, argv, "got"))
    target = got_slot("puts");
  uint64_t value = 0;
  put_address(&value, marker);
  set_item(items, target - items, value);
  asm volatile("" : : "r"(items) : "memory");
}

int main(int argc, char **argv) {
  handle(argc, argv);
  puts("handled");
}
