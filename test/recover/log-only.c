// With on_divergence=log, the program does what the plain build does, and each
// divergence is reported. A crash is still the end.
//
// RUN: %plaincc -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: grep HIJACKED %t.expected
// RUN: %mvxcc -O2 %s -o %t
// RUN: for options in placement={thread,process}:variants={2,3} placement=auto; do \
// RUN:   env MVX_OPTIONS=$options:on_divergence=log %t 2>%t.log | diff %t.expected - && \
// RUN:   FileCheck %s < %t.log || exit; done
// CHECK: ERROR: MVX: {{.*}} in gate hash_code
// CHECK: The program goes on
// CHECK: ERROR: MVX: out-of-bounds-write in gate overflow
// CHECK: ERROR: MVX: code-pointer-leak
// CHECK: ERROR: MVX: tainted-code-pointer
// RUN: env MVX_OPTIONS=on_divergence=log %stopped bad-access %t crash

#include "seeded.h"

#include <fcntl.h>

typedef void (*callback)(void);
static int calls;
MVX_TRUSTED static void count(void) { ++calls; }

/// Diverges early, and then has much left to do.
MVX_UNTRUSTED long hash_code(callback code, unsigned char *table,
                             callback *out) {
  long sum = table[(uintptr_t)code % 65536];
  for (int i = 0; i < 1 << 20; ++i)
    sum += ++table[i];
  code();
  *out = count;
  return sum;
}

__attribute__((noinline)) static void fill(char *to, size_t size) {
  memset(to, 1, size);
}

MVX_UNTRUSTED int overflow(size_t size) {
  _Alignas(16) char local[9];
  fill(local, size);
  return local[0];
}

MVX_UNTRUSTED void copy(void *to, const void *from) { memcpy(to, from, 8); }

int main(int argc, char **argv) {
  static unsigned char table[1 << 20];
  callback stored = NULL;
  if (has(argc, argv, "crash"))
    copy(stored, table);
  for (int round = 0; round < 2; ++round) {
    printf("%ld\n", hash_code(count, table, &stored));
    stored();
  }
  printf("%d %d %d\n", calls, overflow(10), overflow(9));

  char bytes[8];
  copy(bytes, &stored);
  printf("%zd\n", write(open("/dev/null", O_WRONLY), bytes, sizeof(bytes)));
  fflush(stdout);
  put_address(bytes, marker);
  stored = NULL;
  copy(&stored, bytes);
  stored();
}
