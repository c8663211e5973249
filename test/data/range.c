// A range for the host to send that leaves its object. The gate never reads it.
//
// RUN: %like_plain
// RUN: %caught bad-range long | FileCheck %s
// RUN: %caught bad-range long,call | FileCheck %s
// RUN: %caught bad-range freed
// RUN: %stopped bad-range %t.O2 backward
// RUN: %stopped trap %t.O2 cycle
//
// CHECK: 0 bytes after the 24-byte heap block

#include "seeded.h"

enum { Size = 24 };

struct piece {
  const char *begin, *end;
  struct piece *next;
};

MVX_RANGE("reply[next], begin, end")
MVX_UNTRUSTED void parse(struct piece *reply, char *body, long size,
                         int frees) {
  reply->next->begin = body;
  reply->next->end = body + size;
  if (frees)
    free(body);
}

MVX_UNTRUSTED void parse_one(struct piece *piece, char *body, long size) {
  piece->begin = body;
  piece->end = body + size;
  mvx_check_range(body, size);
}

int main(int argc, char **argv) {
  char *body = memset(malloc(Size), 'b', Size);
  long size = has(argc, argv, "backward") ? -1 : Size + has(argc, argv, "long");
  struct piece last = {0}, reply = {.next = &last};
  if (has(argc, argv, "cycle"))
    last.next = &reply;

  if (argc == 1 || has(argc, argv, "call"))
    parse_one(&last, body, size);
  if (!has(argc, argv, "call"))
    parse(&reply, body, size, has(argc, argv, "freed"));

  for (const char *at = last.begin; at != last.end; ++at)
    if (*at != 'b')
      marker();
  printf("%.*s\n", Size, last.begin);
  free(body);
}
