// Each way for a function's address to reach a call. All the functions have one
// type, so only the slots tell them apart.
// RUN: %mvxcc -O0 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=fun:
// RUN: %mvxcc -O2 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=fun:

#include <mvx.h>
#include <stdint.h>

typedef int handler(int);
int total;
#define HANDLER(NAME)                                                          \
  int NAME(int x) { return total += x * __LINE__; }

HANDLER(given)
// CHECK: :[[@LINE+2]]: 'by_argument' calls through a parameter of 'by_argument'
// CHECK-NEXT: fun:given=member
MVX_UNTRUSTED int by_argument(handler *h) { return h(1); }

HANDLER(set)
struct box {
  long size;
  handler *h;
};
void setter(struct box *b, handler *h) { b->h = h; }
// CHECK: 'by_setter' calls through the field at offset 8 of 'struct box'
// CHECK-NEXT: fun:set=member
MVX_UNTRUSTED int by_setter(struct box *b, int x) {
  handler *local = b->h;
  return local(x);
}

HANDLER(number)
uintptr_t numbers[2] = {(uintptr_t)number};
// CHECK: 'by_integer' calls through the global 'numbers'
// CHECK-NEXT: fun:number=member
MVX_UNTRUSTED int by_integer(void) { return ((handler *)numbers[0])(1); }

HANDLER(listed)
handler *const table[] = {listed, 0};
struct machine {
  handler *const *states;
};
// CHECK: 'by_table' calls through the table behind the field at offset 0 of 'struct machine'
// CHECK-NEXT: fun:listed=member
MVX_UNTRUSTED int by_table(struct machine *m, int i) { return m->states[i](1); }

// Clang gives this initialiser a type of its own.
HANDLER(untyped)
struct odd {
  union {
    char small;
    long large;
  } tag;
  long gap[2];
  handler *h;
} odd = {{1}, {0}, untyped};
// CHECK: 'by_union' calls through the field at offset 24 of 'struct odd'
// CHECK-NEXT: fun:untyped=member
MVX_UNTRUSTED int by_union(struct odd *o) { return o->h(1); }

HANDLER(chosen)
handler *choose(void) { return chosen; }
_Thread_local handler *current;
// CHECK: 'by_result' calls through the global 'current'
// CHECK-NEXT: fun:chosen=member
MVX_UNTRUSTED int by_result(void) { return current(1); }

// No warning: what the host passes to a shared helper stays in the host.
HANDLER(inner)
HANDLER(outer)
__attribute__((noinline)) int apply(handler *h) { return h(1); }
MVX_UNTRUSTED int by_helper(void) { return apply(inner); }

// CHECK: note: to bring a function in
int main(void) {
  struct box b;
  struct machine m = {table};
  setter(&b, set);
  current = choose();
  return by_argument(given) + by_setter(&b, 1) + by_integer() +
         by_table(&m, 0) + by_union(&odd) + by_result() + by_helper() +
         apply(outer);
}
