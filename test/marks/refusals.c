// Host code neither calls a tainted word nor sends what a commit vouched for.
// RUN: %plaincxx %internals -c %S/Inputs/probe.cpp -o %t.o
// RUN: %mvxcc -O2 %s %t.o -o %t
// RUN: %t clean | FileCheck %s --check-prefix=CLEAN
// RUN: not --crash %t call 2>&1 | FileCheck %s
// RUN: not --crash %t call-copy 2>&1 | FileCheck %s
// RUN: not --crash %t call-replaced 2>&1 | FileCheck %s
// RUN: not --crash %t write 2>&1 | FileCheck %s
// RUN: not --crash %t writev 2>&1 | FileCheck %s
// RUN: not --crash %t printf 2>&1 | FileCheck %s

// CLEAN: called
// CHECK-NOT: called
// CHECK: ERROR: MVX:

#include "Inputs/probe.h"
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static void target(void) { dprintf(1, "called\n"); }
static void other(void) {}
void (*volatile tainted)(void), (*volatile copy)(void);
struct {
  char text[8];
  void (*committed)(void);
  void (*vouched)(void);
} reply = {"12345678", target, target};

int main(int count, char **arguments) {
  const char *mode = arguments[1];
  int sink = open("/dev/null", O_WRONLY);
  store_plainly((void *)&tainted, target);
  set_tainted((void *)&tainted);
  set_committed(&reply.committed);

  if (!strcmp(mode, "call"))
    tainted();
  if (!strcmp(mode, "call-copy")) {
    copy = tainted;
    copy();
  }
  if (!strcmp(mode, "call-replaced")) {
    void (*old)(void) = tainted;
    tainted = other;
    old();
  }
  if (!strcmp(mode, "write"))
    write(sink, &reply, 16);
  if (!strcmp(mode, "writev"))
    writev(sink, &(struct iovec){&reply, 16}, 1);
  if (!strcmp(mode, "printf"))
    dprintf(sink, "%f %s", 1.0, (char *)&reply.committed + 5);

  EXPECT(write(sink, &reply, 8) == 8 && write(sink, &reply.vouched, 8) == 8);
  EXPECT(dprintf(sink, "%.8s", reply.text) == 8);
  EXPECT(writev(sink, (struct iovec *)8, 1) == -1);
  reply.committed();
}
