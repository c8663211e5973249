// Signals during gates and blocked call-outs, with handlers that enter gates
// themselves, on a small alternate stack too, or that jump out.
//
// RUN: %like_plain

#include <errno.h>
#include <mvx.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t handled;
static int ends[2];
static sigjmp_buf escape;

MVX_UNTRUSTED void add_up(int *values) { values[0] = values[1] + values[2]; }

static void count(int signal) {
  int values[3] = {0, signal, 1};
  add_up(values);
  if (values[0] != signal + 1)
    abort();
  if (++handled == 20 && write(ends[1], "x", 1) != 1)
    abort();
}

static void jump(int signal) { siglongjmp(escape, signal); }

static void tick(void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  struct itimerval every = {{0, 2000}, {0, handler == SIG_IGN ? 0 : 2000}};
  handled = 0;
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &every, NULL);
}

MVX_UNTRUSTED int busy(unsigned *table) {
  unsigned rounds = 0;
  for (; handled < 30; ++rounds)
    for (unsigned i = 0; i < 1 << 14; ++i)
      ++table[i];
  return table[0] == rounds && table[(1 << 14) - 1] == rounds;
}

MVX_UNTRUSTED int blocked(void) {
  char byte = 0;
  return read(ends[0], &byte, 1) < 0 ? -errno : byte;
}

MVX_UNTRUSTED int raises(void) { return raise(SIGALRM) + handled; }

static void fix_page(int signal, siginfo_t *info, void *context) {
  handled += context && signal == SIGSEGV;
  mprotect(info->si_addr, 1, PROT_READ);
}

int main(void) {
  static char alternate[16 << 10];
  stack_t stack = {.ss_sp = alternate, .ss_size = sizeof(alternate)};
  if (pipe(ends) != 0 || sigaltstack(&stack, NULL) != 0)
    return 1;
  for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
    tick(count, flags | SA_RESTART);
    printf("%d ", blocked());
    tick(count, flags);
    printf("%d ", blocked() == -EINTR);
    printf("%d ", busy(calloc(1 << 14, sizeof(unsigned))));
    printf("%d %d\n", blocked(), raises() > 30);
  }

  for (volatile int round = 0; round < 10; ++round)
    if (!sigsetjmp(escape, 1)) {
      tick(jump, 0);
      round % 2 ? blocked() : busy(calloc(1 << 14, sizeof(unsigned)));
    }
  tick(SIG_IGN, 0);

  // The program's own fault handler still sees the host's faults.
  struct sigaction action = {.sa_sigaction = fix_page, .sa_flags = SA_SIGINFO};
  struct sigaction before;
  sigaction(SIGSEGV, &action, &before);
  volatile char *page =
      mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  printf("%d %d ", *page, before.sa_handler == SIG_DFL);
  printf("%d\n", raises());
}
