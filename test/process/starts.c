// A thousand starts, each with its own address layout; then unusual layouts.
//
// RUN: %mvxcc -O2 %s -o %t
// RUN: seq 1000 | env MVX_OPTIONS=placement=process xargs -n 1 %t
// RUN: %clean setarch --addr-no-randomize %t
// RUN: ulimit -s "$(ulimit -H -s)" && %clean %t
// RUN: %mvxcc -O2 -no-pie -fno-pie %s -o %t.fixed && %clean %t.fixed

#include "Inputs/gate.h"

int main(void) { runGate(); }
