// What would crash a plain build is reported with its line, and none of the
// gate's writes reach the host.
//
// RUN: %like_plain -D_FORTIFY_SOURCE=2 -Wno-#warnings
// RUN: %stopped bad-access %t.O2 null | FileCheck %s --check-prefix=NULL
// RUN: %stopped bad-access %t.O0 null | FileCheck %s --check-prefix=NULL
// RUN: %stopped bad-access %t.O2 unmapped
// RUN: %stopped bad-access %t.O2 wild
// RUN: %stopped bad-access %t.O2 runtime
// RUN: %stopped protected-write %t.O2 constant
// RUN: %stopped protected-write %t.O2 read-only
// RUN: %stopped bad-division %t.O2 division
// RUN: %stopped trap %t.O2 trap
// RUN: %stopped stack-overflow %t.O2 recursion
// RUN: %stopped stack-overflow %t.O2 alloca
// RUN: %stopped buffer-overflow %t.O2 fortified
//
// RUN: echo > %t.shared
// RUN: not --crash %t.O2 null %t.shared
// RUN: grep -q before %t.shared
// RUN: not --crash %t.plain null %t.shared
// RUN: grep -q during %t.shared

#include "seeded.h"

#include <fcntl.h>
#include <sys/mman.h>

__attribute__((noinline)) static long descend(long depth) {
  return depth < 0 ? 0 : descend(depth + 1) * 3 + descend(depth - 2);
}

__attribute__((noinline)) static void increment(char *byte) {
  asm("" : "+r"(byte));
  // NULL: #0 increment {{.*}}faults.c:[[#@LINE+2]]
  // NULL: #1 parse {{.*}}faults.c
  ++*byte;
}

MVX_UNTRUSTED long parse(const char *way, char *target, long zero, char *log) {
  strcpy(log, "during");
  increment(target);
  if (!strcmp(way, "division"))
    return 100 / zero;
  if (!strcmp(way, "trap"))
    __builtin_trap();
  if (!strcmp(way, "recursion"))
    return descend(zero);
  if (!strcmp(way, "alloca"))
    increment(alloca(zero + (1L << 40)));
  char small[4];
  memcpy(small, way, !strcmp(way, "fortified") ? zero + 8 : zero + 1);
  increment(small);
  return small[0];
}

/// A mapping of the runtime's: they are the only ones this low.
static char *runtime_memory(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[64] = "";
  return fgets(line, sizeof(line), maps) ? (char *)strtoull(line, NULL, 16) : 0;
}

int main(int argc, char **argv) {
  static char private_log[8];
  char *log = private_log;
  char byte = 0;
  printf("%ld\n", parse("good", &byte, 0, log));
  if (argc == 1)
    return 0;
  if (argc > 2) {
    int file = open(argv[2], O_RDWR);
    log =
        ftruncate(file, 8) ? log : mmap(0, 8, PROT_WRITE, MAP_SHARED, file, 0);
  }
  strcpy(log, "before");

  char *page = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(page, 4096, PROT_NONE);
  char *target = has(argc, argv, "null")        ? NULL
                 : has(argc, argv, "unmapped")  ? page
                 : has(argc, argv, "read-only") ? page + 4096
                 : has(argc, argv, "wild")      ? (char *)0x4141414141414141
                 : has(argc, argv, "runtime")   ? runtime_memory()
                 : has(argc, argv, "constant")  ? (char *)"text"
                                                : &byte;
  parse(argv[1], target, argc / 8, log);
}
