// One byte outside a heap block, which the host or the gate allocated.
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
// AFTER: 0 bytes after the 24-byte heap block
// BEFORE: 1 byte{{s?}} before the 24-byte heap block

#include "Inputs/strays.h"

enum { Size = 24 };

static char *create(void) { return memset(malloc(Size), Old, Size); }

MVX_UNTRUSTED void parse(struct request *request, char **block) {
  if (!*block)
    *block = create();
  serve(request, *block);
}

int main(int argc, char **argv) {
  struct request request = request_for(argc, argv, Size);
  char *block = has(argc, argv, "own") ? NULL : create();
  parse(&request, &block);
  conclude(&request, strayed(&request, block, Size));
  free(block);
}
