// A program with a malloc of its own, and one that runs on jemalloc.
//
// RUN: %like_plain -DOWN_MALLOC -fno-builtin
// RUN: %like_plain -ljemalloc

#include <malloc.h>
#include <mvx.h>
#include <stdio.h>
#include <string.h>

static size_t used;

#ifdef OWN_MALLOC
static _Alignas(16) char arena[1 << 22];

size_t malloc_usable_size(void *block) { return ((size_t *)block)[-1]; }

void *malloc(size_t size) {
  size_t *block = (size_t *)(arena + used) + 2;
  block[-1] = (size + 15) / 16 * 16;
  used += block[-1] + 16;
  return block;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *block, size_t size) {
  size_t old = block ? malloc_usable_size(block) : 0;
  return old >= size ? block : memcpy(malloc(size), block, old);
}

void free(void *block) { (void)block; }
#endif

static int seven(void) { return 7; }

MVX_UNTRUSTED int run(int (**given)(void)) {
  size_t before = used;
  char *block = malloc(1001);
  size_t room = malloc_usable_size(block);
  memset(block, 'x', room - 1);
  block[room - 1] = 0;
  char *copy = strdup(block);
  free(block);
  given = realloc(given, 5000);
  return given[0]() + (strlen(copy) == room - 1) + (int)(used - before);
}

int main(void) {
  int (**table)(void) = malloc(sizeof(*table));
  table[0] = seven;
  printf("%d\n", run(table));
}
