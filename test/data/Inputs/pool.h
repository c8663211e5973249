// A pool with a free list. To the C library it is all one object.

#ifndef MVX_TEST_POOL_H
#define MVX_TEST_POOL_H

#include <mvx.h>
#include <stdlib.h>

struct spare {
  struct spare *next;
};

struct pool {
  char *unused;
  struct spare *spares;
};

static inline struct pool *pool_create(void) {
  struct pool *pool = calloc(1, 4096);
  pool->unused = (char *)(pool + 1);
  return pool;
}

/// All blocks of one pool have the same size.
MVX_ALLOCATOR(2) static void *pool_get(struct pool *pool, size_t size) {
  struct spare *spare = pool->spares;
  if (spare) {
    pool->spares = spare->next;
    return spare;
  }
  pool->unused += size;
  return pool->unused - size;
}

MVX_DEALLOCATOR(2) static void pool_put(struct pool *pool, void *block) {
  struct spare *spare = block;
  spare->next = pool->spares;
  pool->spares = spare;
}

#endif
