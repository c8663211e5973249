// Without -g, the IR has source locations and the object has no DWARF.
// RUN: %mvxcc -O1 -S -emit-llvm %s -o - | FileCheck %s
// RUN: %mvxcc -O1 -c %s -o %t.o 2>&1 | count 0
// RUN: llvm-readelf -S %t.o | not grep debug_
// RUN: %mvxcc -g -c %s -o %t.o
// RUN: llvm-readelf -S %t.o | grep debug_info

// CHECK: !DILocation(line: [[@LINE+1]],
int next(int Number) { return Number + 1; }
