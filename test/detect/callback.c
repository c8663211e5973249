// A callback that is overwritten from input, wholly or in its low bytes, or an
// empty slot that is filled, and then called in the gate, after it, or later.
//
// RUN: %like_plain
// RUN: %caught code-pointer-mismatch whole,inside | FileCheck %s --check-prefix=INSIDE
// RUN: %caught code-pointer-overwrite whole,after | FileCheck %s --check-prefix=WRITE
// RUN: %caught code-pointer-overwrite whole,later
// RUN: %caught code-pointer-mismatch low,inside
// RUN: %caught tainted-code-pointer low,after | FileCheck %s --check-prefix=WRITE
// RUN: %caught tainted-code-pointer low,copied
// RUN: %caught tainted-code-pointer low,passed
// RUN: %caught code-pointer-mismatch low,later
// RUN: %caught code-pointer-mismatch empty,inside
// RUN: %caught tainted-code-pointer empty,after
// RUN: %caught tainted-code-pointer empty,copied
// RUN: %caught code-pointer-mismatch empty,later

#include "seeded.h"

struct header {
  char name[16];
  void (*done)(void);
};

static void finish(void) { puts("finished"); }

MVX_UNTRUSTED void parse(struct header *into, const char *input, size_t size,
                         int call) {
  // WRITE: SUMMARY: MVX: {{.*}}callback.c:[[#@LINE+1]] in parse
  memcpy(into, input, size);
  // INSIDE:      ERROR: MVX: code-pointer-mismatch in gate parse
  // INSIDE:      leader:
  // INSIDE-NEXT:   #0 parse {{.*}}callback.c:[[#@LINE+5]]
  // INSIDE-NEXT: follower 1:
  // INSIDE-NEXT:   #0 parse {{.*}}callback.c:[[#@LINE+3]]
  // INSIDE:      SUMMARY: MVX: code-pointer-mismatch {{.*}}callback.c:[[#@LINE+2]] in parse
  if (call && into->done)
    into->done();
}

MVX_UNTRUSTED void dispatch(struct header *from) { from->done(); }

__attribute__((noinline)) void run(void (*callback)(void)) { callback(); }

int main(int argc, char **argv) {
  struct header *header = calloc(2, sizeof(*header));
  if (!has(argc, argv, "empty"))
    header->done = finish;

  char input[24] = "name";
  size_t size = sizeof(header->name);
  if (argc > 1) {
    put_address(input + size, marker);
    size += has(argc, argv, "low") ? 3 : 8;
    // Seldom, the two functions differ in a fourth byte too.
    size += size == 19 && ((uintptr_t)marker ^ (uintptr_t)finish) >> 24 != 0;
  }
  parse(header, input, size, argc == 1 || has(argc, argv, "inside"));

  if (argc == 1 || has(argc, argv, "after"))
    header->done();
  if (argc == 1 || has(argc, argv, "later"))
    dispatch(header);
  if (argc == 1 || has(argc, argv, "passed"))
    run(header->done);
  if (argc == 1 || has(argc, argv, "copied")) {
    header[1] = header[0];
    asm volatile("" : : "r"(header) : "memory");
    header[1].done();
  }
  free(header);
}
