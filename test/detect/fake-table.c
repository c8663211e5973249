// A data pointer that is turned towards a table of callbacks in the input.
//
// RUN: %like_plain
// RUN: %caught code-pointer-mismatch inside
// RUN: %caught tainted-code-pointer after
// RUN: %caught code-pointer-mismatch later
// RUN: %caught tainted-code-pointer untyped,after
// RUN: %caught code-pointer-mismatch untyped,later

#include "seeded.h"

struct methods {
  void (*close)(void);
};

struct stream {
  char name[16];
  const struct methods *methods;
};

static void close_file(void) { puts("closed"); }
static const struct methods file_methods = {close_file};

MVX_UNTRUSTED void parse(struct stream *into, const void *input, size_t size,
                         int call) {
  memcpy(into, input, size);
  if (call)
    into->methods->close();
}

MVX_UNTRUSTED void parse_untyped(void *into, const void *input, size_t size) {
  memcpy(into, input, size);
}

MVX_UNTRUSTED void dispatch(struct stream *from) { from->methods->close(); }

int main(int argc, char **argv) {
  struct stream stream = {"", &file_methods};
  // The table lies in a part of the input that the gate never reads.
  static uint64_t input[512];
  input[2] = (uintptr_t)&input[500];
  put_address(&input[500], marker);
  parse_untyped(&stream, input, has(argc, argv, "untyped") ? 24 : 16);
  parse(&stream, input, argc > 1 && !has(argc, argv, "untyped") ? 24 : 16,
        argc == 1 || has(argc, argv, "inside"));
  if (argc == 1 || has(argc, argv, "after"))
    stream.methods->close();
  dispatch(&stream);
}
