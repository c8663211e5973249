// A tracer of the program neither meets the monitor nor gets in its way.
//
// REQUIRES: gdb, strace
// RUN: %mvxcc -O2 %s -o %t
// RUN: %clean strace -o /dev/null %t
// RUN: %clean strace -f -o /dev/null %t
// RUN: env MVX_OPTIONS=placement=process gdb -nx -batch -ex run %t \
// RUN:   | FileCheck %s --implicit-check-not=SIG
// CHECK: exited normally

#include "Inputs/gate.h"

int main(void) { runGate(); }
