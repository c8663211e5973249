// As the init process of a container.
//
// REQUIRES: pid-namespaces
// RUN: %mvxcc -O2 %s -o %t
// RUN: %clean unshare --map-root-user --pid --fork %t

#include "Inputs/gate.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  assert(getpid() == 1);
  runGate();
  // Retiring the monitor must not orphan followers, which init would inherit.
  assert(setuid(0) == 0);
  runGate();
  assert(wait(NULL) == -1 && errno == ECHILD);
}
