// Gates in constructors, exit handlers and destructors, after an IFUNC resolver,
// and with the environment overwritten.
//
// RUN: %like_plain
// RUN: %like_plain -static
// RUN: %like_plain -static-pie

#include <mvx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern char **environ;

static int seven(void) { return 7; }
static int (*chosen)(void);
static int (*resolve(void))(void) { return chosen = seven; }
int dispatched(void) __attribute__((ifunc("resolve")));

MVX_UNTRUSTED void say(const char *when) {
  static int count;
  printf("%s %d %d\n", when, ++count, chosen());
}

__attribute__((constructor(101))) static void first(void) {
  say("constructor");
}
__attribute__((destructor(101))) static void last(void) { say("destructor"); }
static void at_exit(void) { say("atexit"); }

MVX_UNTRUSTED void leave(void) {
  atexit(at_exit);
  exit(0);
}

int main(void) {
  for (char **each = environ; *each; ++each)
    memset(*each, 'x', strlen(*each));
  environ = NULL;
  printf("%d\n", dispatched());
  say("main");
  leave();
}
