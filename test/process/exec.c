// The next program inherits no child, and no signal from one.
//
// RUN: %mvxcc -O2 %s -o %t
// RUN: %clean %t host | FileCheck %s
// RUN: %clean %t gate | FileCheck %s
// CHECK: alone

#include "Inputs/gate.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void become(const char *Program) { execl(Program, Program, NULL); }

__attribute__((mvx_untrusted)) void becomeInGate(const char *Program) {
  become(Program);
}

int main(int Argc, char **Argv) {
  if (Argc == 1) {
    sigset_t Pending;
    assert(sigpending(&Pending) == 0 && !sigismember(&Pending, SIGBUS));
    assert(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    runGate();
    puts("alone");
    return 0;
  }
  // Gates still run after an exec that failed.
  for (int I = 0; I < 2; ++I) {
    runGate();
    const char *Program = I ? Argv[0] : "";
    if (strcmp(Argv[1], "gate") == 0)
      becomeInGate(Program);
    else
      become(Program);
  }
  return 1;
}
