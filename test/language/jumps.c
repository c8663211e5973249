// setjmp and longjmp: inside a gate, out of it, into it from a call-out, through
// a pointer, and from one gate to another.
//
// RUN: %like_plain
// RUN: %mvxcc -O2 -D_FORTIFY_SOURCE=2 %s -o %t && %clean %t | diff %t.expected -

#include <mvx.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

typedef void (*jumper)(jmp_buf, int);

static int written;

__attribute__((noinline)) static void descend(jmp_buf to, int depth,
                                              jumper jump) {
  char pad[100];
  snprintf(pad, sizeof(pad), "%d", depth);
  ++written;
  if (depth == 0)
    jump(to, pad[0]);
  else
    descend(to, depth - 1, jump);
  written += pad[0];
}

MVX_TRUSTED void host_jump(jmp_buf to, int value) { longjmp(to, value + 1); }

MVX_UNTRUSTED void leave(jmp_buf to, jumper jump) { descend(to, 3, jump); }

MVX_TRUSTED void through_gate(jmp_buf to, int value) {
  written += value;
  leave(to, longjmp);
}

static int nested(jmp_buf outer, int depth) {
  jmp_buf inner;
  if (setjmp(inner))
    longjmp(outer, depth);
  if (depth == 300)
    longjmp(inner, 1);
  return nested(inner, depth + 1);
}

MVX_UNTRUSTED int stay(jumper jump) {
  jmp_buf here;
  volatile int rounds = 0;
  volatile int sum = 0;
  switch (setjmp(here)) {
  case 0:
    break;
  case '0':
    sum += 10;
    break;
  default:
    sum += 1;
  }
  if (++rounds < 100)
    descend(here, rounds % 5, jump);
  if (rounds == 100)
    nested(here, 1);
  return sum;
}

MVX_UNTRUSTED int keep_mask(void) {
  sigjmp_buf here;
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  if (!sigsetjmp(here, 1)) {
    sigprocmask(SIG_BLOCK, &set, NULL);
    siglongjmp(here, 1);
  }
  sigprocmask(SIG_BLOCK, NULL, &set);
  return sigismember(&set, SIGUSR1);
}

MVX_UNTRUSTED int many_buffers(void) {
  static jmp_buf buffers[5000];
  volatile int jumped = 0;
  for (volatile int i = 0; i < 5000; ++i)
    if (setjmp(buffers[i]))
      ++jumped;
    else if (i % 7 == 0)
      descend(buffers[i], 0, longjmp);
  return jumped;
}

static int leave_at(int depth) {
  jmp_buf here;
  if (setjmp(here))
    return 1;
  if (depth == 0)
    leave(here, written % 2 ? longjmp : host_jump);
  return leave_at(depth - 1) + 1;
}

int main(void) {
  printf("%d %d %d %d\n", stay(longjmp), stay(host_jump), stay(through_gate),
         keep_mask());
  printf("%d\n", many_buffers());
  // More than there can be activations.
  long sum = 0;
  for (int i = 0; i < 5000; ++i)
    sum += leave_at(i % 7);
  printf("%ld %d\n", sum, written);
}
