// Code pointers keep their marks wherever compiled code moves them, and numbers
// get none.
// RUN: %plaincxx %internals -c %S/Inputs/probe.cpp -o %t.o
// RUN: %mvxcc -O0 %s %t.o -o %t && %t
// RUN: %mvxcc -O2 %s %t.o -o %t && %t
// RUN: %mvxcc -O2 -fno-builtin -fno-strict-aliasing %s %t.o -o %t && %t
// RUN: %mvxcc -O2 -D_FORTIFY_SOURCE=2 -Wl,--gc-sections %s %t.o -o %t && %t
// RUN: %mvxcc -O2 -static-pie %s %t.o -o %t && %t

#define _GNU_SOURCE
#include "Inputs/probe.h"
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline, weak))

typedef void (*callback)(void);
APART void first(void) {}
APART void second(void) {}
APART void in_initialiser(void) {}
APART void never_an_integer(void) {}

struct entry {
  long key;
  callback run;
  long spare;
};
union either {
  callback run;
  long number;
};

callback relocated = first;
uintptr_t initialised = (uintptr_t)in_initialiser;
uintptr_t words[4];
callback from_resolver;

static callback resolve(void) {
  from_resolver = second;
  return first;
}
void resolved(void) __attribute__((ifunc("resolve")));

APART void put(uintptr_t *slot, uintptr_t word) { *slot = word; }
APART void swap(uintptr_t *a, uintptr_t *b) {
  uintptr_t held = *a;
  *a = *b;
  *b = held;
}
APART uintptr_t parse(const char *text) { return strtoull(text, NULL, 16); }
APART int receives_struct(struct entry copy) { return is_vouched(&copy.run); }
APART int receives_union(union either copy) { return is_vouched(&copy); }
APART void assign(struct entry *to, const struct entry *from) { *to = *from; }

static void integers(void) {
  EXPECT(is_vouched(&initialised));
  put(&words[0], initialised);
  put(&words[1], (uintptr_t)first | 1);
  EXPECT(is_vouched(&words[0]) && is_vouched(&words[1]));
  swap(&words[0], &words[1]);
  EXPECT(is_vouched(&words[0]) && is_vouched(&words[1]));
  EXPECT(receives_union((union either){second}));

  char text[32];
  snprintf(text, sizeof text, "%p", (void *)never_an_integer);
  put(&words[2], parse(text));
  static callback cast;
  cast = (callback)parse(text);
  EXPECT(!is_vouched(&words[2]) && !is_vouched(&cast));
}

static int by_key(const void *a, const void *b) {
  return ((const struct entry *)a)->key - ((const struct entry *)b)->key;
}

static void blocks(void) {
  enum { Count = 100 };
  struct entry *all = malloc(Count * sizeof *all);
  for (int i = 0; i < Count; ++i)
    all[i] = (struct entry){Count - i, i % 3 ? first : second};
  set_tainted(&all[0].run);
  qsort(all, Count, sizeof *all, by_key);
  void *(*volatile grow)(void *, size_t) = realloc;
  all = grow(realloc(all, 1 << 16), 1 << 24);
  memmove(all + 1, all, Count * sizeof *all);
  for (int i = 0; i < Count; ++i)
    EXPECT(is_vouched(&all[i].run));
  EXPECT(is_tainted(&all[Count].run));
  assign(&all[0], &all[Count]);
  EXPECT(is_tainted(&all[0].run));
  EXPECT(receives_struct(all[1]));

  char packed[64];
  memcpy(packed + 3, all + 1, 2 * sizeof *all);
  assign(&all[0], memcpy(all + 2 * Count, packed + 3, sizeof *all));
  EXPECT(is_vouched(&all[0].run));
}

static void fresh_memory(void) {
  for (int round = 0; round < 2; ++round) {
    struct entry *block = malloc(sizeof *block);
    store_plainly(&block->spare, first);
    EXPECT(!is_vouched(&block->spare));
    set_committed(&block->spare);
    free(block);

    callback *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    store_plainly(page, first);
    EXPECT(!is_vouched(page));
    *page = first;
    page = mremap(page, 4096, 1 << 24, MREMAP_MAYMOVE);
    EXPECT(is_vouched(page));
    munmap(page, 1 << 24);
  }
}

APART void fresh_local(void) {
  callback local;
  store_plainly(&local, first);
  EXPECT(!is_vouched(&local));
  set_committed(&local);
}

static void atomics(void) {
  static _Atomic callback shared;
  callback expected = NULL;
  shared = first;
  EXPECT(!atomic_compare_exchange_strong(&shared, &expected, second));
  EXPECT(is_vouched(&shared));
  set_tainted(&shared);
  expected = NULL;
  EXPECT(!atomic_compare_exchange_strong(&shared, &expected, second));
  EXPECT(is_tainted(&shared));
}

int main(void) {
  resolved();
  EXPECT(is_vouched(&relocated) && is_vouched(&from_resolver));
  integers();
  blocks();
  fresh_memory();
  fresh_local();
  fresh_local();
  atomics();
}
