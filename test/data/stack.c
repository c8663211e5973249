// One byte outside a local of the compartment. Its frame is gone when the commit
// finds a stray byte in the reply, so only the report of a write can name it.
//
// RUN: %like_plain
// RUN: %caught memory-mismatch over-read
// RUN: %caught memory-mismatch under-read
// RUN: %caught out-of-bounds-write overflow | FileCheck %s --check-prefix=AFTER
// RUN: %caught memory-mismatch bytewise,over-read
//
// AFTER: 0 bytes after the 16-byte local 'name'

#include "Inputs/strays.h"

__attribute__((noinline)) void fill(char *array, char with) {
  memset(array, with, 16);
}

MVX_UNTRUSTED int parse(struct request *request) {
  // With neighbours, a plain build lives to show the damage.
  char before[16], name[16], after[16];
  fill(before, '<');
  fill(name, Old);
  fill(after, '>');
  serve(request, name);
  return strayed(request, name, sizeof(name)) ||
         memcmp(before, after, sizeof(after)) == 0;
}

int main(int argc, char **argv) {
  struct request request = request_for(argc, argv, 16);
  conclude(&request, parse(&request));
}
