// A block that a gate allocates and only partly fills shows no earlier contents.
//
// RUN: %like_plain
// RUN: %t.plain short | grep -q HIJACKED
// RUN: %clean %t.O0 short | FileCheck %s
// RUN: %clean %t.O2 short | FileCheck %s
//
// CHECK: 16 written, 48 zero

#include "seeded.h"

enum { Size = 64 };

MVX_UNTRUSTED char *parse(size_t length) {
  return memset(malloc(Size), 'r', length);
}

int main(int argc, char **argv) {
  // Enough to pass through the quarantine, so that such a block is used again.
  for (int i = 0; i < 1 << 20; ++i) {
    char *key = memset(malloc(Size), 'K', Size);
    asm volatile("" : : "r"(key) : "memory");
    free(key);
  }

  char *reply = parse(has(argc, argv, "short") ? 16 : Size);
  int written = 0, zero = 0;
  for (int i = 0; i < Size; ++i) {
    if (reply[i] == 'K')
      marker();
    written += reply[i] == 'r';
    zero += reply[i] == 0;
  }
  printf("%d written, %d zero\n", written, zero);
  free(reply);
}
