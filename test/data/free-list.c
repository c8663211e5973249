// A block that is used while it is on a declared free list, or put there twice.
//
// RUN: %like_plain
// RUN: %caught result-mismatch gate,read
// RUN: %caught use-after-free gate,write | FileCheck %s
// RUN: %caught result-mismatch host,read
// RUN: %caught use-after-free host,write | FileCheck %s
// RUN: %caught double-free host,gate | FileCheck %s
//
// CHECK: 24-byte pool block

#include "Inputs/pool.h"
#include "seeded.h"

struct stream {
  long link, id, window;
};

/// The list's link takes the place of the first field.
MVX_UNTRUSTED long parse(struct pool *pool, struct stream *stream, int closes,
                         int reads, int writes) {
  if (closes)
    pool_put(pool, stream);
  if (writes)
    stream->window = -1;
  return reads ? stream->link : stream == NULL;
}

int main(int argc, char **argv) {
  struct pool *pool = pool_create();
  struct stream *spare = pool_get(pool, sizeof(*spare));
  struct stream *stream = pool_get(pool, sizeof(*stream));
  *stream = (struct stream){0};
  pool_put(pool, spare);

  if (has(argc, argv, "host"))
    pool_put(pool, stream);
  long link = parse(pool, stream, has(argc, argv, "gate"),
                    argc == 1 || has(argc, argv, "read"),
                    argc == 1 || has(argc, argv, "write"));
  if (argc == 1) {
    stream->window = 0;
    parse(pool, stream, 1, 0, 0);
  }

  struct stream *first = pool_get(pool, sizeof(*first));
  struct stream *second = pool_get(pool, sizeof(*second));
  if (link != 0 || first->window != 0 || first == second)
    marker();
  puts("two distinct streams");
  free(pool);
}
