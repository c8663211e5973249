// Locals keep their names in the IR, so that reports can give them.
// RUN: %mvxcc -O2 -S -emit-llvm %s -o - | FileCheck %s
// CHECK: %header = alloca

void fill(char *);

void parse(void) {
  char header[16];
  fill(header);
}
