// One byte outside a global array.
//
// RUN: %like_plain
// RUN: %caught out-of-bounds-read over-read | FileCheck %s --check-prefix=AFTER
// RUN: %caught out-of-bounds-read under-read | FileCheck %s --check-prefix=BEFORE
// RUN: %caught out-of-bounds-write overflow | FileCheck %s --check-prefix=AFTER
// RUN: %caught memory-mismatch bytewise,over-read
//
// AFTER: 0 bytes after the 16-byte global 'name'
// BEFORE: 1 byte{{s?}} before the 16-byte global 'name'

#include "Inputs/strays.h"

char name[16] = {[0 ... 15] = Old};

MVX_UNTRUSTED void parse(struct request *request) { serve(request, name); }

int main(int argc, char **argv) {
  struct request request = request_for(argc, argv, sizeof(name));
  parse(&request);
  conclude(&request, strayed(&request, name, sizeof(name)));
}
