// Other layouts of the address space, and limits on it.
//
// RUN: %like_plain
// RUN: setarch -R %clean %t.O2 | diff %t.expected -
// RUN: setarch -L %clean %t.O2 | diff %t.expected -
// RUN: (ulimit -s unlimited && %clean %t.O2) | diff %t.expected -
// RUN: (ulimit -v 50000 && not --crash %t.O2) 2>&1 | FileCheck %s
// CHECK: FATAL: MVX: cannot reserve address space; raise `ulimit -v`
//
// The program still runs when its file is replaced under it.
// RUN: rm -rf %t.d && mkdir %t.d && cp %t.O2 %t.d/copy && ln -s copy %t.d/link
// RUN: cd %t.d && env PATH=. MVX_OPTIONS=placement=process link copy | diff %t.expected -
// RUN: test ! -e copy

#define _GNU_SOURCE
#include <mvx.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COUNT = 4, SIZE = 40 << 20 };

MVX_UNTRUSTED long touch(char **blocks) {
  long sum = 0;
  for (long at = 0; at < SIZE - 8; at += (1 << 20) - 1)
    for (int i = 0; i < COUNT; ++i)
      sum += ++*(int *)(blocks[i] + at);
  return sum;
}

static char *map(uint64_t address, size_t size, int flags) {
  return mmap((void *)address, size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

MVX_UNTRUSTED int nothing(void) { return 0; }

int main(int argc, char **argv) {
  if (argc > 1)
    unlink(argv[1]);
  char *blocks[COUNT] = {map(0, SIZE, 0), map(0, SIZE, MAP_32BIT),
                         map(0x600000000000, SIZE, 0),
                         map(0x300000000000, SIZE, 0)};
  // Once the leader has a segment, take the place where its window would hold
  // the third block, so that the segment must move in the middle of a gate.
  FILE *maps = nothing() ? NULL : fopen("/proc/self/maps", "r");
  uint64_t taken[64];
  int count = 0;
  while (count < 64 && fscanf(maps, "%lx%*[^\n]", &taken[count]) == 1)
    count += taken[count] >> 40 != 0 && taken[count] < 0x120000000000;
  while (count-- != 0)
    map(taken[count] + (0x600000000000 ^ 0x400000000000) + (16 << 20), 4096,
        MAP_FIXED_NOREPLACE);
  for (int round = 0; round < 3; ++round)
    printf("%ld\n", touch(blocks));
}
