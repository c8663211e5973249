// However the bytes get over a callback, the host does not come to call them.
//
// RUN: %like_plain
// RUN: %caught code-pointer-overwrite read
// RUN: %caught code-pointer-overwrite fread
// RUN: %caught code-pointer-overwrite loop
// RUN: %caught code-pointer-overwrite atomic
// RUN: %caught tainted-code-pointer volatile
// RUN: %caught code-pointer-overwrite sprintf
// RUN: %caught tainted-code-pointer block
// RUN: %caught tainted-code-pointer readv
// RUN: %caught code-pointer-mismatch setter
// RUN: %caught code-pointer-mismatch result
// RUN: %caught code-pointer-mismatch offset

#include "seeded.h"

#include <sys/uio.h>

typedef void (*callback)(void);

struct request {
  char name[16];
  callback done;
};

static void finish(void) { puts("finished"); }

MVX_TRUSTED void set_done(struct request *request, callback done) {
  request->done = done;
}

static callback pick(const char *input, size_t size) {
  callback chosen = finish;
  memcpy(&chosen, input + 16, size - 16);
  return chosen;
}

MVX_UNTRUSTED callback choose(const char *input, size_t size) {
  return pick(input, size);
}

MVX_UNTRUSTED struct request *parse(struct request *into, const char *way,
                                    const char *input, size_t size, int file,
                                    long distance) {
  if (!strcmp(way, "read") && pread(file, into, size, 0) < 0)
    abort();
  if (!strcmp(way, "readv") &&
      preadv(file, &(struct iovec){into, size}, 1, 0) < 0)
    abort();
  if (!strcmp(way, "fread") && !fread(into, 1, size, fdopen(file, "r")))
    abort();
  for (size_t i = 0; !strcmp(way, "loop") && i < size; ++i)
    ((char *)into)[i] = input[i];
  for (size_t i = 0; !strcmp(way, "volatile") && i < size; ++i)
    ((volatile char *)into)[i] = input[i];
  if (!strcmp(way, "atomic"))
    __atomic_store_n((uint64_t *)into + size / 8 - 1,
                     *(const uint64_t *)(input + size - 8), __ATOMIC_RELEASE);
  if (!strcmp(way, "sprintf") && size > 16)
    sprintf((char *)into, "%-16s%c%c%c%c%c%c", input, input[16], input[17],
            input[18], input[19], input[20], input[21]);
  if (!strcmp(way, "block")) {
    into = calloc(1, 8192);
    into->done = size > 16 ? NULL : finish;
    if (pread(file, into, size > 16 ? 8192 : size, 0) < 0)
      abort();
  }
  if (!strcmp(way, "setter"))
    set_done(into, pick(input, size));
  if (!strcmp(way, "offset")) {
    callback moved = (callback)((char *)into->done + (size > 16) * distance);
    moved();
  }
  return into;
}

int main(int argc, char **argv) {
  static const char *const ways[] = {"read",     "fread",   "loop",  "atomic",
                                     "volatile", "sprintf", "block", "setter",
                                     "readv",    "result",  "offset"};
  _Alignas(8) char input[24] = "0123456789abcde";
  uint64_t good = 0;
  uint64_t bad = 0;
  put_address(input + 16, marker);
  put_address(&good, finish);
  put_address(&bad, marker);
  size_t size = argc > 1 ? 24 : 16;
  FILE *file = tmpfile();
  fwrite(input, 1, sizeof(input), file);

  for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); ++i) {
    if (argc > 1 && strcmp(argv[1], ways[i]) != 0)
      continue;
    rewind(file);
    struct request request = {"", finish};
    struct request *parsed =
        parse(&request, ways[i], input, size, fileno(file), (long)(bad - good));
    if (!strcmp(ways[i], "result"))
      parsed->done = choose(input, size);
    parsed->done();
  }
}
