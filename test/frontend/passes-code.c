// RUN: %mvxcc %unoptimised %s | %roles \
// RUN:   | FileCheck %s --match-full-lines --implicit-check-not=:

#include <signal.h>
#include <stdlib.h>

// CHECK: defined: passes-code
void defined(void (*Callback)(void)) { Callback(); }

// CHECK: lookup: passes-code
void (*lookup(void))(int);

// CHECK: qsort: passes-code
// CHECK: signal: passes-code
int compare(const void *, const void *);
void use(void *Data) {
  qsort(Data, 0, 0, compare);
  signal(SIGINT, lookup());
  free(Data);
}
