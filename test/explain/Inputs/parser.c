// A gate that has one of everything that `mvx explain` tells of.

#include <mvx.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct parser {
  int (*resume)(const char *);
  void *scratch;
};

static int is_digit(char c) { return c >= '0' && c <= '9'; }

__attribute__((noinline)) static int count_digits(const char *text) {
  int count = 0;
  while (is_digit(*text++))
    ++count;
  return count;
}

static int parse_rest(const char *text) { return strlen(text); }

MVX_TRUSTED void complain(const char *text) { write(2, text, 1); }

MVX_MEMBER int spare(int x) { return x + 1; }

MVX_UNTRUSTED int parse(struct parser *p, const char *text) {
  p->resume = parse_rest;
  p->scratch = malloc(8);
  if (!*text)
    complain(text);
  write(1, text, 0);
  return count_digits(text);
}

int main(int argc, char **argv) {
  struct parser p = {0};
  return parse(&p, argv[0]);
}
