// A parser whose overflow reaches a callback. It has no annotation, so that a
// build must carry parser.list to protect it.

#include "parser.h"
#include <string.h>

struct record {
  char name[16];
  void (*done)(const char *name);
};

void parse(const char *input, size_t size, void (*done)(const char *name)) {
  static struct record record;
  // Hides the overflow from the optimiser and from _FORTIFY_SOURCE.
  struct record *volatile target = &record;
  target->done = done;
  memcpy(target, input, size);
  target->done(target->name);
}
