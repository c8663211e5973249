// The program never finds a child that it did not make.
//
// RUN: %mvxcc -O2 %s -o %t && %clean %t
// RUN: %clean %t ignore-sigchld

#include "Inputs/gate.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void onChild(int Signal) { _exit(Signal); }

int main(int Argc, char **Argv) {
  signal(SIGCHLD, Argc > 1 ? SIG_IGN : onChild);
  for (int I = 0; I < 3; ++I) {
    runGate();
    assert(wait(NULL) == -1 && errno == ECHILD);
    // This retires the monitor, so that its exit is covered too.
    assert(setuid(getuid()) == 0);
  }
}
