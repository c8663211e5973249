// Seeded random allocation, input and release, mixed between host and gate. A
// block can share a line with one that the variants hold already.
//
// RUN: %like_plain

#include <mvx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 64, FILE_SIZE = 1 << 17 };

static struct {
  unsigned char *bytes;
  size_t size;
} blocks[SLOTS];

static unsigned long state = 7;
static unsigned long hash;
static int file;

static size_t below(size_t limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % limit;
}

static void step(void) {
  size_t slot = below(SLOTS);
  unsigned char *bytes = blocks[slot].bytes;
  for (size_t i = 0; i < blocks[slot].size; i += 1 + i / 64)
    hash = hash * 31 + bytes[i];

  size_t size = 1 + below(below(4) ? 200 : below(8) ? 5000 : FILE_SIZE / 2);
  size_t way = below(16);
  if (way == 0) {
    bytes = realloc(bytes, size);
    if (size > blocks[slot].size)
      memset(bytes + blocks[slot].size, 0, size - blocks[slot].size);
  } else {
    free(bytes);
    bytes = way < 8 ? calloc(size, 1) : malloc(size);
    if (way >= 8)
      memset(bytes, (int)below(2), size);
  }
  bytes[below(size)] = (unsigned char)below(3);
  size_t offset = below(size);
  if (below(3) == 0)
    hash += pread(file, bytes + offset, size - offset, (long)below(FILE_SIZE));
  if (below(3) == 0)
    hash += snprintf((char *)bytes + offset, size - offset, "%zu%.3s", size,
                     "text");
  bytes[below(size)] += 1;
  blocks[slot].bytes = bytes;
  blocks[slot].size = size;
}

MVX_UNTRUSTED void steps(size_t count) {
  while (count-- != 0)
    step();
}

/// Would need far more memory than there is, if releases were held to the end.
MVX_UNTRUSTED void churn(void) {
  for (int i = 0; i < 2000; ++i) {
    unsigned char *volatile block = malloc(1 << 26);
    block[i] = 1;
    free(block);
  }
}

int main(void) {
  FILE *stream = tmpfile();
  for (int i = 0; i < FILE_SIZE; ++i)
    fputc((int)below(3), stream);
  fflush(stream);
  file = fileno(stream);
  for (int round = 0; round < 400; ++round) {
    steps(below(60));
    for (size_t i = below(10); i != 0; --i)
      step();
  }
  churn();
  printf("%lx\n", hash);
}
