// A long gate gives the same result and verdict when `auto` hands its followers
// to processes, and its memory is given back afterwards.
//
// RUN: %like_plain
// RUN: %caught code-pointer-mismatch bad

#include "seeded.h"

enum { SIZE = 48 << 20 };

struct job {
  char name[16];
  void (*done)(void);
};

static void finish(void) { puts("finished"); }

MVX_UNTRUSTED unsigned long transform(unsigned char *bytes, struct job *job,
                                      const char *input, size_t size) {
  unsigned long hash = 0;
  for (long i = 0; i < SIZE; ++i) {
    hash = hash * 31 + bytes[i];
    bytes[i] = (unsigned char)(hash >> 7) + 1;
  }
  memcpy(job, input, size);
  job->done();
  return hash;
}

static long resident_mib(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  return fscanf(statm, "%*d %ld", &pages) == 1 ? pages / 256 : -1;
}

int main(int argc, char **argv) {
  unsigned char *bytes = calloc(SIZE, 1);
  struct job job = {"", finish};
  char input[24] = "";
  put_address(input + 16, marker);
  printf("%lx\n",
         transform(bytes, &job, input, has(argc, argv, "bad") ? 24 : 16));
  printf("%d, kept little: %d\n", bytes[SIZE - 1], resident_mib() < 48 + 16);
}
