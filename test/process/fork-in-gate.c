// Both sides of a fork finish the gate that made it.
//
// RUN: %mvxcc -O2 %s -o %t && %clean %t | FileCheck %s
// CHECK: child 12
// CHECK-NEXT: parent 13

#include "Inputs/gate.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((mvx_untrusted)) pid_t split(int *Value) {
  int Before = ++*Value;
  pid_t Child = fork();
  *Value = Before + (Child ? 2 : 1);
  return Child;
}

int main(void) {
  int Value = 10;
  pid_t Child = split(&Value);
  runGate();
  int Status;
  if (Child)
    assert(waitpid(Child, &Status, 0) == Child && Status == 0);
  printf("%s %d\n", Child ? "parent" : "child", Value);
}
