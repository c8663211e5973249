// Times short gates and call-outs. Prints the nanoseconds that one call takes.
//
//   gates CASE [HEAP_MIB]

#include "clock.h"

#include <fcntl.h>
#include <mvx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))
#define USE(VALUE) asm volatile("" : : "r"(VALUE) : "memory")

enum { PAGES = 8, LIVE_LINES = 20, CALL_OUTS = 100 };

static char *heap;
static size_t heap_size;
static int sink;

MVX_UNTRUSTED OPAQUE int empty(int value) { return value + 1; }

MVX_UNTRUSTED OPAQUE void touch_pages(char *base, size_t stride) {
  for (int page = 0; page < PAGES; ++page)
    ++base[page * stride];
}

MVX_UNTRUSTED OPAQUE long write_bytes(int file, const char *bytes) {
  long written = 0;
  for (int i = 0; i < CALL_OUTS; ++i)
    written += write(file, bytes, 16);
  return written;
}

MVX_TRUSTED OPAQUE void in_host(char *bytes) { USE(bytes); }

MVX_UNTRUSTED OPAQUE void call_host(char *bytes) {
  for (int i = 0; i < CALL_OUTS; ++i) {
    for (size_t line = 1; line < LIVE_LINES; ++line)
      bytes[0] += bytes[line * 256];
    in_host(bytes);
  }
}

// Each returns how many calls it made.
static int run_getppid(void) { return getppid() > 0; }
static int run_empty(void) {
  sink = empty(sink);
  return 1;
}
static int run_pages(void) {
  touch_pages(heap, heap_size / PAGES);
  return 1;
}
static int run_checked(void) { return (int)(write_bytes(sink, heap) / 16); }
static int run_opaque(void) {
  call_host(heap);
  return CALL_OUTS;
}

static const struct {
  const char *name;
  int (*run)(void);
} cases[] = {{"getppid", run_getppid},
             {"empty", run_empty},
             {"pages", run_pages},
             {"checked", run_checked},
             {"opaque", run_opaque}};

static double time_calls(int (*run)(void), double least_ns) {
  double start = now_ns();
  long calls = 0;
  do
    for (int i = 0; i < 100; ++i)
      calls += run();
  while (now_ns() - start < least_ns);
  return (now_ns() - start) / (double)calls;
}

int main(int argc, char **argv) {
  if (argc == 1)
    return empty(-1); // For the time to start and run one gate.
  heap_size = (argc > 2 ? strtoul(argv[2], NULL, 10) : 1) << 20;
  heap = memset(malloc(heap_size), 1, heap_size);
  sink = open("/dev/null", O_WRONLY);
  for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); ++i)
    if (strcmp(argv[1], cases[i].name) == 0) {
      time_calls(cases[i].run, 2e7);
      return printf("%f\n", time_calls(cases[i].run, 2e8)) < 0;
    }
  return 1;
}
