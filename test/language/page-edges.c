// A check that was widened reaches into a page that is not there, on a thread
// that blocks SIGSEGV. Only a real access there is a fault.
//
// RUN: %like_plain
// RUN: %stopped '.*' %t.O2 bad
// RUN: not --crash %t.plain bad

#include <mvx.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

MVX_UNTRUSTED int visit(unsigned char *record, int before, int after) {
  int sum = ++record[0];
  if (before)
    sum += record[-100]++;
  if (after)
    sum += record[100]++;
  return sum;
}

int main(int argc, char **argv) {
  enum { PAGE = 4096 };
  unsigned char *page =
      mmap(NULL, 3L * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
      PAGE;
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(argc > 1 ? SIG_UNBLOCK : SIG_BLOCK, &all, NULL);
  long sum = 0;
  for (int at = 0; at < PAGE; ++at)
    sum += visit(page + at, at >= 100, at < PAGE - 100 || argv[1]);
  printf("%ld\n", sum);
}
