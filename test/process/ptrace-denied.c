// Where ptrace is denied, `auto` keeps to threads and `process` is an error.
//
// RUN: %mvxcc -O2 %s -o %t
// RUN: env MVX_OPTIONS=placement=auto %t | FileCheck %s --check-prefix=AUTO
// AUTO: no child is left
// RUN: env MVX_OPTIONS=placement=process not --crash %t 2>&1 | FileCheck %s
// CHECK: FATAL: MVX: cannot start a follower process: ptrace was denied
// CHECK-SAME: placement=thread

#include "Inputs/gate.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void denyPtrace(void) {
  struct sock_filter Code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog Filter = {sizeof(Code) / sizeof(*Code), Code};
  assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &Filter) == 0);
}

char Large[8 << 20];

int main(void) {
  denyPtrace();
  for (int I = 0; I < 4; ++I)
    reverse(Large, sizeof(Large));
  if (waitpid(-1, NULL, WNOHANG | __WALL) == -1)
    puts("no child is left");
}
