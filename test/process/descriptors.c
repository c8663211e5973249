// The runtime holds no descriptor, so the program can close them all.
//
// RUN: %mvxcc -O2 %s -o %t && %clean %t

#define _GNU_SOURCE
#include "Inputs/gate.h"

#include <unistd.h>

int main(void) {
  int Pipe[2];
  closefrom(3);
  assert(pipe(Pipe) == 0);
  runGate();
  assert(dup(Pipe[0]) == 5);

  // The end of input comes only if no other process has the writing end.
  char Byte;
  close(Pipe[1]);
  assert(read(Pipe[0], &Byte, 1) == 0);

  closefrom(3);
  runGate();
}
