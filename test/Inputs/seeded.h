// For programs with a seeded bug. With no argument they run on good input; an
// argument names the bad input to use.

#ifndef MVX_TEST_SEEDED_H
#define MVX_TEST_SEEDED_H

#include <mvx.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// Where bad input leads a plain build.
static void marker(void) {
  static const char text[] = "HIJACKED\n";
  _exit(write(STDOUT_FILENO, text, sizeof(text) - 1) < 0);
}

/// Writes the address of \p code as an attacker would send it: as bytes that
/// come from outside the program.
static inline void put_address(void *to, void (*code)(void)) {
  char text[32];
  snprintf(text, sizeof(text), "%lx", (unsigned long)code);
  uint64_t address = strtoull(text, NULL, 16);
  memcpy(to, &address, sizeof(address));
}

static inline int has(int argc, char **argv, const char *word) {
  return argc > 1 && strstr(argv[1], word) != NULL;
}

#endif
