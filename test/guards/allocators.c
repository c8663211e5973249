// Declared pools, on glibc's malloc and on the program's own.
// RUN: %plaincxx %internals -c %S/Inputs/shadow.cpp -o %t.o
// RUN: %mvxcc -O2 %s %t.o -o %t && %t
// RUN: %mvxcc -O2 -DOWN_MALLOC %s %t.o -o %t && %t
// RUN: %mvxcc -O0 -DOWN_MALLOC %s %t.o -o %t && %t

// With the interposer hidden, or absent, nothing is guarded and all still works.
// RUN: echo '{ local: *; };' > %t.map
// RUN: %mvxcc -O2 -Wl,--version-script=%t.map %s %t.o -o %t && %t unguarded
// RUN: %mvxcc -O2 -static %s %t.o -o %t && %t unguarded

#include "Inputs/shadow.h"
#include <malloc.h>
#include <string.h>

#ifdef OWN_MALLOC
static _Alignas(16) char heap[1 << 20];
static size_t used;

size_t malloc_usable_size(void *block) { return ((size_t *)block)[-1]; }

void *malloc(size_t size) {
  size_t *block = (size_t *)(heap + used) + 2;
  block[-1] = (size + 15) / 16 * 16;
  used += block[-1] + 16;
  return block;
}

void *calloc(size_t count, size_t size) {
  return memset(malloc(count * size), 0, count * size);
}

void free(void *block) {}
#endif

struct link {
  struct link *next;
};
static struct link *spare;

__attribute__((mvx_allocator(1))) void *fresh(int size) { return malloc(size); }
__attribute__((mvx_deallocator(1))) void discard(void *block) { free(block); }

__attribute__((mvx_allocator(1))) void *take(size_t size) {
  struct link *block = spare;
  if (!block)
    return fresh(size);
  spare = block->next;
  return block;
}

static void give_undeclared(struct link *block) {
  block->next = spare;
  spare = block;
}
__attribute__((mvx_deallocator(1))) void give(void *block) {
  give_undeclared(block);
}

int main(int count, char **words) {
  const int on = count == 1;
  char *zeroes = calloc(3, 7);
  EXPECT(!poisoned(zeroes, 21) && poisoned(zeroes + 21, 1) == on);
  EXPECT(!on || malloc_usable_size(zeroes) == 21);

  char *block = take(21);
  EXPECT(guarded(block, 21, NULL) == on);
  give(block);
  EXPECT(poisoned(block, 1) == on);
  EXPECT(take(21) == block && guarded(block, 21, NULL) == on);
  give_undeclared((void *)block);
  EXPECT(take(21) == block && guarded(block, 21, NULL) == on);

  // It has no room for padding.
  give(zeroes);
  EXPECT(take(21) == zeroes && !poisoned(zeroes, 21));

  block = fresh(5);
  EXPECT(guarded(block, 5, NULL) == on);
  discard(block);
  EXPECT(poisoned(block, 1) == on);
  discard(malloc(5));
  discard(NULL);
}
