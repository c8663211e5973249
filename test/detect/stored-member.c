// A member whose address the compartment stores is a gate when the host calls
// it, and it keeps its address.
//
// RUN: %like_plain
// RUN: %caught code-pointer-mismatch bad | FileCheck %s
// CHECK: ERROR: MVX: code-pointer-mismatch in gate parse_rest
// RUN: %mvxcc -Os -s -fcf-protection %s -o %t.small
// RUN: %stopped code-pointer-mismatch %t.small bad
// RUN: %mvxcc -O2 -no-pie -fno-pic -Wl,--gc-sections -ffunction-sections %s -o %t.fixed
// RUN: %stopped code-pointer-mismatch %t.fixed bad

#include "seeded.h"

struct connection {
  char name[16];
  void (*done)(void);
  void (*on_data)(struct connection *, const char *, size_t);
};

static void finish(void) { puts("finished"); }

static void parse_rest(struct connection *into, const char *input,
                       size_t size) {
  memcpy(into, input, size);
  into->done();
}

MVX_UNTRUSTED void parse_start(struct connection *into) {
  into->on_data = parse_rest;
}

int main(int argc, char **argv) {
  struct connection connection = {"", finish, NULL};
  char input[24] = "name";
  put_address(input + 16, marker);
  parse_start(&connection);
  printf("same address: %d\n", connection.on_data == parse_rest);
  connection.on_data(&connection, input, has(argc, argv, "bad") ? 24 : 16);
}
