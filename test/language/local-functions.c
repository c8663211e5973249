// The local functions agree with the C library's on seeded random input, at any
// alignment and up to the edge of unmapped memory.
//
// RUN: %like_plain -fno-builtin

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <mvx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>

enum { SIZE = 5 * 4096 };

static unsigned long state = 1;
static unsigned long hash;

static size_t below(size_t limit) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % limit;
}

static void note(long value) { hash = hash * 1000003 + value; }
static void note_sign(int order) { note((order > 0) - (order < 0)); }
static void note_at(const void *found, const char *base) {
  note(found ? (const char *)found - base : -1);
}

static void search(const char *a, const char *b, size_t size, int byte) {
  note_sign(memcmp(a, b, size));
  note(bcmp(a, b, size) != 0);
  note_sign(strcmp(a, b));
  note_sign(strncmp(a, b, size));
  note_sign(strcasecmp(a, b));
  note_sign(strncasecmp(a, b, size));
  note((long)(strlen(a) + strnlen(b, size) + strspn(a, "ab") + strcspn(a, b)));
  note_at(memchr(a, byte, size), a);
  note_at(memrchr(a, byte, size), a);
  note_at(memmem(a, size, b, size % 4), a);
  note_at(strchr(a, byte), a);
  note_at(strchrnul(a, byte), a);
  note_at(strrchr(a, byte), a);
  note_at(strstr(a, b), a);
  note_at(strpbrk(a, b), a);
  note(ntohl(size) + htons(size));
}

static void copy_strings(const char *a, const char *b, size_t size) {
  char *to = NULL;
  if (posix_memalign((void **)&to, 64, 3L * SIZE) != 0)
    abort();
  note_at(stpcpy(to, a), to);
  note((long)strlen(strncat(strcat(to, b), a, size)));
  strncpy(to, b, size);
  char *copy = strndup(to, size);
  note_sign(strcmp(strcpy(to, copy), a));
  free(copy);
  free(to);
}

MVX_UNTRUSTED void round_of(char *memory) {
  for (int i = 0; i < 20; ++i) {
    size_t size = below(below(8) ? 300 : SIZE - 1);
    char *a = memory + SIZE - 1 - size - (below(3) ? below(SIZE - size) : 0);
    char *b = memory + SIZE - 1 - size - below(SIZE - size);
    int byte = "abAB\0\377"[below(6)];
    search(a, b, size, byte);
    copy_strings(a, b, size);
    if (below(8) == 0)
      memset(a, byte, size);
    else
      memmove(a, b, size);
  }
}

int main(void) {
  char *memory = mmap(NULL, SIZE + 4096, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + SIZE, 4096, PROT_NONE);
  for (int round = 0; round < 200; ++round) {
    for (int i = 0; i < SIZE - 1; ++i)
      memory[i] = below(round + 2) ? "abAB\377"[below(5)] : 0;
    round_of(memory);
    for (int i = 0; i < SIZE; ++i)
      note(memory[i]);
  }
  printf("%lx\n", hash);
}
