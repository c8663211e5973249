// An index that jumps over the guards, from one private array into another.
// The two are stored under different keys.
//
// RUN: %like_plain
// RUN: %caught '[a-z]+-mismatch' read
// RUN: %caught '[a-z]+-mismatch' write

#include "seeded.h"

enum { Size = 32, Secret = 's', Public = 'p', Forged = 'F' };

/// What an attacker who knows the program could work out. It only compares: a
/// program that subtracts two pointers puts their objects under one key.
__attribute__((noinline)) static long search(const char *from, const char *to) {
  volatile long distance = -1024; // Or the optimiser would subtract.
  while (from + distance != to && distance < 1024)
    ++distance;
  return distance;
}

/// With no \p distance, tells how far apart the arrays are. Out of line, so
/// that every build gives both calls the same frame.
__attribute__((noinline)) MVX_UNTRUSTED long parse(const long *distance,
                                                   long at, int writes) {
  char table[Size], secret[Size];
  memset(table, Public, Size);
  memset(secret, Secret, Size);
  if (!distance)
    return search(table, secret);
  char found = table[*distance + at];
  if (writes)
    table[*distance + at] = Forged;
  // A choice between the two loads could become one load, under one key.
  return found << 8 | secret[at];
}

int main(int argc, char **argv) {
  long distance = argc > 1 ? parse(NULL, 0, 0) : 0;
  long bytes = parse(&distance, 5, has(argc, argv, "write"));
  if (bytes != (Public << 8 | Secret))
    marker();
  printf("%lx\n", bytes);
}
