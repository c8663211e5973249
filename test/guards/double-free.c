// The quarantine does not hide the host's double free from the allocator.
// RUN: %mvxcc -O0 %s -o %t && not --crash %t 2>&1 | FileCheck %s
// CHECK: double free

#include "Inputs/shadow.h"

int main(void) {
  void *block = malloc(10);
  free(block);
  free(block);
}
