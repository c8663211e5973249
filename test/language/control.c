// Computed goto, and function pointers in unions, integers and tables.
//
// RUN: %like_plain
// RUN: %like_plain -no-pie -fno-pic

#include <mvx.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int (*unary)(int);

static int twice(int value) { return 2 * value; }
static int negate(int value) { return -value; }
MVX_TRUSTED int in_host(int value) { return value + 100; }

MVX_UNTRUSTED int interpret(const unsigned char *code, int value) {
  static const void *const absolute[] = {&&add, &&shift, &&relative, &&end};
  static const int offsets[] = {(int)(&&add - &&end), (int)(&&shift - &&end)};
  goto *absolute[*code++];
add:
  value += 3;
  goto *absolute[*code++];
shift:
  value <<= 1;
  goto *absolute[*code++];
relative:
  goto *(&&end + offsets[*code++]);
end:
  return value;
}

union either {
  long number;
  unary code;
};

struct holder {
  uintptr_t plain;
  uintptr_t tagged;
  union either either;
};

static struct holder initialised = {(uintptr_t)twice, 0, {.code = in_host}};
static _Thread_local unary per_thread = negate;

__attribute__((noinline)) void set_plain(struct holder *in, uintptr_t value) {
  in->plain = value;
}

MVX_UNTRUSTED int call_all(struct holder *from, uintptr_t given,
                           union either passed) {
  int sum = ((unary)from->plain)(1) + from->either.code(2) + ((unary)given)(3) +
            passed.code(4) + per_thread(6);
  if (from->tagged & 1)
    sum += ((unary)(from->tagged & ~(uintptr_t)1))(5);
  from->plain = (uintptr_t)negate;
  from->either.code = abs;
  return sum + (from->either.code == abs) + (given == (uintptr_t)twice);
}

struct entry {
  int key;
  unary code;
};

static int by_key(const void *left, const void *right) {
  return ((const struct entry *)left)->key - ((const struct entry *)right)->key;
}

MVX_UNTRUSTED int use_table(void *given, size_t count) {
  struct entry *table = realloc(given, 1 << 20);
  int sum = 0;
  for (size_t i = 0; i < count; ++i) {
    sum = sum * 3 % 1009 + table[i].code(table[i].key);
    table[i].key = (int)(i * 7 % 5);
  }
  qsort(table, count, sizeof(*table), by_key);
  for (size_t i = 0; i < count; ++i)
    sum = sum * 3 % 1009 + table[i].code((int)i);
  struct entry wanted = {3};
  sum +=
      ((struct entry *)bsearch(&wanted, table, count, sizeof(*table), by_key))
          ->key;
  free(table);
  return sum;
}

int main(void) {
  printf("%d\n", interpret((const unsigned char[]){0, 1, 2, 0, 2, 1, 3}, 1));

  struct holder *made = malloc(sizeof(*made));
  set_plain(made, (uintptr_t)in_host);
  made->tagged = (uintptr_t)twice | 1;
  made->either.code = negate;
  for (int i = 0; i < 2; ++i)
    printf("%d %d\n", call_all(made, (uintptr_t)twice, made->either),
           call_all(&initialised, (uintptr_t)negate, initialised.either));
  printf("%d\n", ((unary)made->plain)(made->either.code(-4)));

  static const unary codes[] = {twice, negate, in_host};
  struct entry *table = NULL;
  for (int i = 0; i < 40; ++i) {
    table = realloc(table, (i + 1) * sizeof(*table));
    memmove(table + 1, table, i * sizeof(*table));
    table[0] = (struct entry){i * 11 % 13, codes[i % 3]};
  }
  qsort(table, 40, sizeof(*table), by_key);
  printf("%d\n", use_table(table, 40));
}
