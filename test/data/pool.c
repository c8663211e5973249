// One byte outside a block of a declared pool, from the host or from the gate.
//
// RUN: %like_plain
// RUN: %caught out-of-bounds-read over-read | FileCheck %s --check-prefix=AFTER
// RUN: %caught out-of-bounds-read under-read | FileCheck %s --check-prefix=BEFORE
// RUN: %caught out-of-bounds-write overflow | FileCheck %s --check-prefix=AFTER
// RUN: %caught out-of-bounds-read own,over-read | FileCheck %s --check-prefix=AFTER
// RUN: %caught out-of-bounds-read own,under-read | FileCheck %s --check-prefix=BEFORE
// RUN: %caught out-of-bounds-write own,overflow | FileCheck %s --check-prefix=AFTER
// RUN: %caught memory-mismatch bytewise,over-read
//
// AFTER: 0 bytes after the 24-byte pool block
// BEFORE: 1 byte{{s?}} before the 24-byte pool block

#include "Inputs/pool.h"
#include "Inputs/strays.h"

enum { Size = 24 };

static char *create(struct pool *pool) {
  return memset(pool_get(pool, Size), Old, Size);
}

MVX_UNTRUSTED void parse(struct request *request, struct pool *pool,
                         char **block) {
  if (!*block)
    *block = create(pool);
  serve(request, *block);
}

int main(int argc, char **argv) {
  struct request request = request_for(argc, argv, Size);
  struct pool *pool = pool_create();
  char *block = has(argc, argv, "own") ? NULL : create(pool);
  parse(&request, pool, &block);
  conclude(&request, strayed(&request, block, Size));
  pool_put(pool, block);
  free(pool);
}
