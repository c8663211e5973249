// Feeds the parser a good input or, given any argument, one that overflows.

#include "parser.h"
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void done(const char *name) { printf("parsed %s\n", name); }

static void hijacked(const char *name) {
  puts("HIJACKED");
  exit(0);
}

int main(int argc, char **argv) {
  char input[24] = "record";
  if (argc == 1) {
    parse(input, 16, done);
    return 0;
  }
  // The address arrives as text, as an attacker's would.
  char text[32];
  snprintf(text, sizeof text, "%016jx", (uintmax_t)(uintptr_t)hijacked);
  for (int i = 0; i < 8; ++i)
    sscanf(&text[14 - 2 * i], "%2hhx", (unsigned char *)&input[16 + i]);
  parse(input, sizeof input, done);
}
