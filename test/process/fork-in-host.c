// Parent and child each run gates, at the same time, and the child's exit
// leaves the parent's followers alone.
//
// RUN: %mvxcc -O2 %s -o %t && %clean %t

#include "Inputs/gate.h"

#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  runGate();
  pid_t Child = fork();
  for (int I = 0; I < 1000; ++I)
    runGate();
  if (Child == 0)
    return 7;
  int Status;
  assert(waitpid(Child, &Status, 0) == Child && WEXITSTATUS(Status) == 7);
  runGate();
}
