// After each kind of divergence, a gate that recovers leaves the host as it was,
// frees what it allocated, and returns its value. The next call works.
//
// RUN: %mvxcc -O0 %s -o %t.O0 && %mvxcc -O2 %s -o %t.O2
// DEFINE: %{each} = for options in placement={thread,process}:variants={2,3} placement=auto; do
// RUN: for program in %t.O0 %t.O2; do %{each} \
// RUN:   env MVX_OPTIONS=$options:stats=1:gate_timeout_ms=200 $program 2>%t.log | FileCheck %s && \
// RUN:   FileCheck %s --check-prefix=LOG < %t.log || exit; done; done
// CHECK-COUNT-9: -5, untouched: 1, then 7
// CHECK: heap grew: 0
//
// LOG: ERROR: MVX: code-pointer-mismatch in gate parse
// LOG: The call was undone
// LOG: ERROR: MVX: out-of-bounds-write
// LOG: ERROR: MVX: out-of-bounds-write
// LOG: ERROR: MVX: bad-access
// LOG: ERROR: MVX: bad-division
// LOG: ERROR: MVX: stack-overflow
// LOG: ERROR: MVX: timeout
// LOG: ERROR: MVX: double-free
// LOG: ERROR: MVX: protected-write
// LOG: MVX: gates=1218 {{.*}} divergences=1209
// Reports are rate-limited.
// RUN: test $(grep -c ERROR: %t.log) -lt 100
//
// Once it has committed, there is no way back.
// RUN: %stopped bad-access %t.O2 committed | grep 'cannot be undone'
// RUN: %mvx explain %t.O2 | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: parse can be undone until {{.*}}puts ({{.*}}undo.c:{{[0-9]+}} in parse)

#include "seeded.h"

#include <malloc.h>

enum way {
  GOOD,
  HIJACK,
  HEAP,
  STACK,
  NULL_POINTER,
  DIVISION,
  RECURSION,
  LOOP,
  TWICE,
  CONSTANT,
  COMMITTED
};

struct state {
  long count;
  char *buffer;
  char *old;
  char *null;
  void (*done)(void);
};

MVX_MEMBER static void finish(void) {}

__attribute__((noinline)) static long descend(long depth) {
  return depth < 0 ? 0 : descend(depth + 1) * 3 + descend(depth - 2);
}

__attribute__((noinline)) static void fill(char *to, size_t size) {
  memset(to, 1, size);
}

MVX_UNTRUSTED __attribute__((mvx_recover(-5))) int
parse(struct state *state, enum way way, const char *input, char *constant) {
  ++state->count;
  free(state->old);
  state->buffer = realloc(state->buffer, 3000);
  fill(state->buffer, 3000 + (way == HEAP));
  char local[8];
  fill(local, sizeof(local) + (way == STACK));
  if (way == HIJACK)
    memcpy(&state->done, input, sizeof(state->done));
  state->done();
  if (way == COMMITTED)
    puts("committed");
  if (way == NULL_POINTER || way == COMMITTED)
    fill(state->null, 1);
  if (way == RECURSION)
    return (int)descend(way);
  for (uint64_t i = 1; way == LOOP && i != 0; i = i * 3 + 2)
    state->count ^= (long)i;
  if (way == TWICE)
    free(state->old);
  if (way == CONSTANT)
    fill(constant, 1);
  return 7 * local[0] + (int)(state->count / (way - (long)DIVISION));
}

static int attempt(enum way way, int quiet) {
  char input[8];
  put_address(input, marker);
  struct state state = {1, strdup("buffer"), strdup("old"), NULL, finish};
  struct state before = state;
  int result = parse(&state, way, input, (char *)"constant");
  if (!quiet) {
    printf("%d, untouched: %d, ", result,
           !memcmp(&state, &before, sizeof(state)) &&
               !strcmp(state.buffer, "buffer") && !strcmp(state.old, "old"));
    printf("then %d\n", parse(&state, GOOD, input, NULL));
    state.old = NULL;
  }
  free(state.buffer);
  free(state.old);
  return result;
}

int main(int argc, char **argv) {
  if (has(argc, argv, "committed"))
    return attempt(COMMITTED, 0);
  for (enum way way = HIJACK; way < COMMITTED; ++way)
    attempt(way, 0);
  // The first rounds fill the quarantine.
  size_t used = 0;
  for (int round = 0; round < 1200; ++round) {
    used = round == 800 ? mallinfo2().uordblks : used;
    attempt(round % 2 ? HEAP : NULL_POINTER, 1);
  }
  printf("heap grew: %d\n", mallinfo2().uordblks > used + 400 * 1000);
}
