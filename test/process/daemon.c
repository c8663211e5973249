// Gates run after each step of becoming a daemon, the last ones in an empty
// root and, if the test has privileges to drop, as a user who cannot be traced.
//
// RUN: %mvxcc -O2 %s -o %t && mkdir -p %t.root
// RUN: %clean %t %t.root | FileCheck %s
// CHECK: served

#define _GNU_SOURCE
#include "Inputs/gate.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int Argc, char **Argv) {
  runGate();
  assert(daemon(/*nochdir=*/0, /*noclose=*/1) == 0);
  runGate();
  clearenv();
  if (geteuid() == 0) {
    assert(chroot(Argv[1]) == 0);
    runGate();
    assert(setgid(65534) == 0 && setuid(65534) == 0);
  }
  prctl(PR_SET_DUMPABLE, 0);
  runGate();
  puts("served");
}
