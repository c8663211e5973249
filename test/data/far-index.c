// An index that jumps over the guards, from one private array into another.
// The two are stored under different keys.
//
// RUN: %like_plain
// RUN: %caught '[a-z]+-mismatch' read
// RUN: %caught '[a-z]+-mismatch' write

#include "seeded.h"

enum { Size = 32, Secret = 's', Public = 'p', Forged = 'F' };

/// With no \p distance, tells how far apart the arrays are, as an attacker who
/// knows the program could work out.
MVX_UNTRUSTED long parse(const long *distance, long at, int writes) {
  char table[Size], secret[Size];
  memset(table, Public, Size);
  memset(secret, Secret, Size);
  if (!distance)
    return (intptr_t)secret - (intptr_t)table;
  if (writes)
    table[*distance + at] = Forged;
  return writes ? secret[at] : table[*distance + at];
}

int main(int argc, char **argv) {
  long distance = argc > 1 ? parse(NULL, 0, 0) : 0;
  long byte = parse(&distance, 5, has(argc, argv, "write"));
  if (byte != Public)
    marker();
  printf("%c\n", (char)byte);
}
