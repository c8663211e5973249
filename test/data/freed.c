// A heap block that is used after the gate or the host freed it, or freed amiss.
//
// RUN: %like_plain
// RUN: %caught result-mismatch gate,read
// RUN: %caught use-after-free gate,write | FileCheck %s
// RUN: %caught result-mismatch host,read
// RUN: %caught use-after-free host,write | FileCheck %s
//
// The C library stops these two itself, but cannot name the gate.
// RUN: %stopped double-free %t.O2 twice | FileCheck %s
// RUN: %stopped invalid-free %t.O2 interior
//
// CHECK: 48-byte heap block

#include "seeded.h"

struct session {
  char name[40];
  long user;
};

enum { Guest = 1, Admin = 7 };

struct session *stale, *fresh;

__attribute__((noinline)) struct session *log_in(long user) {
  struct session *session = malloc(sizeof(*session));
  *session = (struct session){.user = user};
  return session;
}

/// A plain build gives the next session the same block.
__attribute__((noinline)) void log_out(void) {
  free(stale);
  fresh = log_in(Admin);
}

MVX_UNTRUSTED void release(char *block, long offset, int twice) {
  free(block + offset);
  if (twice)
    free(block);
}

MVX_UNTRUSTED long parse(int logs_out, int writes) {
  if (logs_out)
    log_out();
  if (writes)
    stale->user = 0;
  return writes ? 0 : stale->user;
}

int main(int argc, char **argv) {
  stale = log_in(Guest);
  parse(0, 0);
  if (has(argc, argv, "host"))
    log_out();
  long user = parse(has(argc, argv, "gate"), has(argc, argv, "write"));
  if (user == Admin || (fresh && fresh->user != Admin))
    marker();
  release((char *)stale, has(argc, argv, "interior") ? 16 : 0,
          has(argc, argv, "twice"));
  printf("user %ld\n", user);
}
