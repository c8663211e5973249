// Bugs that behave alike in all variants. docs/detection.md lists them as
// misses, and this keeps that list true.
//
// RUN: %like_plain
// RUN: %t.plain jump | grep -q HIJACKED
// RUN: %t.O2 jump | grep -q HIJACKED
// RUN: %t.plain field | grep -q HIJACKED
// RUN: %t.O2 field | grep -q HIJACKED
// RUN: %t.plain compared | grep -q HIJACKED
// RUN: %t.O2 compared | grep -q HIJACKED

#include "seeded.h"

struct account {
  char name[16];
  long is_admin;
};

MVX_UNTRUSTED void store(char *array, long index) { array[index] = 1; }

MVX_UNTRUSTED int is_newline(const char *array, long index) {
  return array[index] == '\n';
}

int main(int argc, char **argv) {
  struct account *own = calloc(1, sizeof(*own));
  struct account *other = calloc(1, sizeof(*other));

  long index = 0;
  // Over the guards, into another object that the host shares.
  if (has(argc, argv, "jump"))
    index = (intptr_t)&other->is_admin - (intptr_t)own->name;
  // There is no guard between the fields of one object.
  if (has(argc, argv, "field"))
    index = sizeof(own->name);
  store(own->name, index);
  if (own->is_admin || other->is_admin)
    marker();

  // A guard differs between variants, but is a newline in none.
  if (has(argc, argv, "compared") && !is_newline(own->name, sizeof(*own)))
    marker();
  printf("%d\n", is_newline(own->name, 0));
  free(own);
  free(other);
}
