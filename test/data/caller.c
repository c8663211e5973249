// One byte outside a local of the gate's caller.
//
// RUN: %like_plain
// RUN: %caught out-of-bounds-read over-read | FileCheck %s --check-prefix=AFTER
// RUN: %caught out-of-bounds-read under-read | FileCheck %s --check-prefix=BEFORE
// RUN: %caught out-of-bounds-write overflow | FileCheck %s --check-prefix=AFTER
// RUN: %caught memory-mismatch bytewise,over-read
//
// AFTER: 0 bytes after the 16-byte local 'name'
// BEFORE: 1 byte{{s?}} before the 16-byte local 'name'

#include "Inputs/strays.h"

MVX_UNTRUSTED void parse(struct request *request, char *into) {
  serve(request, into);
}

int main(int argc, char **argv) {
  char name[16];
  memset(name, Old, sizeof(name));
  struct request request = request_for(argc, argv, sizeof(name));
  parse(&request, name);
  conclude(&request, strayed(&request, name, sizeof(name)));
}
