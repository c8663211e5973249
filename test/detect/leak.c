// An over-read that sends a code pointer, from the gate or through the host.
// A child reads what was sent, and prints the marker if it learns the address.
//
// RUN: %like_plain
// RUN: %caught code-pointer-leak write | FileCheck %s
// RUN: %caught code-pointer-leak fwrite
// RUN: %caught code-pointer-leak writev
// RUN: %caught code-pointer-leak host
// RUN: %caught code-pointer-leak host,odd
// RUN: %caught code-pointer-leak host,part
// RUN: %caught memory-mismatch host,part,odd
// RUN: %caught code-pointer-leak host,copied
// RUN: %caught code-pointer-leak host,text
// RUN: %caught code-pointer-leak format

#define _GNU_SOURCE
#include "seeded.h"

#include <sys/uio.h>

struct message {
  char text[16];
  void (*handler)(void);
};

static void handle(void) {}

enum way { WRITE, FWRITE, WRITEV, FORMAT };

MVX_UNTRUSTED void echo(struct message *from, size_t size, enum way way, int to,
                        FILE *stream) {
  struct iovec part = {from, size};
  char text[32];
  // CHECK: SUMMARY: MVX: code-pointer-leak {{.*}}leak.c:[[#@LINE+1]] in echo
  if (way == WRITE && write(to, from, size) < 0)
    abort();
  if (way == FWRITE)
    fwrite(from, 1, size, stream);
  if (way == WRITEV && writev(to, &part, 1) < 0)
    abort();
  if (way == FORMAT) {
    snprintf(text, sizeof(text), "%lx", size > 16 ? (long)from->handler : 0);
    uint64_t number = strtoull(text, NULL, 16);
    fwrite(&number, sizeof(number), 1, stream);
  }
}

MVX_UNTRUSTED void reply(const struct message *from, size_t size, char *to) {
  memcpy(to, from, size);
}

int main(int argc, char **argv) {
  int ends[2];
  if (pipe(ends) != 0)
    return 1;
  FILE *stream = fdopen(ends[1], "w");
  struct message message = {"0123456789abcde", handle};
  size_t size = argc == 1 ? 16 : has(argc, argv, "part") ? 20 : 24;

  static const char *const ways[] = {"write", "fwrite", "writev", "format"};
  for (enum way way = WRITE; way <= FORMAT; ++way)
    if (argc == 1 || strcmp(argv[1], ways[way]) == 0)
      echo(&message, size, way, ends[1], stream);
  if (argc == 1 || has(argc, argv, "host")) {
    char *buffer = calloc(2, 64);
    reply(&message, size, buffer + has(argc, argv, "odd"));
    if (has(argc, argv, "copied"))
      buffer = memcpy(buffer + 67, buffer, size);
    if (has(argc, argv, "text")) {
      char *copy = calloc(1, 64);
      // Any byte of an address may be 0.
      for (int i = 0; i < 8; ++i)
        snprintf(copy + i, 2, "%.1s", buffer + 16 + i);
      buffer = copy;
    }
    if (write(ends[1], buffer, size + 1) < 0)
      return 1;
  }
  fclose(stream);

  char sent[256];
  char secret[8];
  ssize_t count = read(ends[0], sent, sizeof(sent));
  put_address(secret, handle);
  if (memmem(sent, count, secret, 4))
    marker();
  printf("sent %zd bytes\n", count);
}
