// <mvx.h> calls the runtime under protection, and is inert and portable without.
// RUN: %mvxcc %unoptimised %s | FileCheck %s
// RUN: %mvxcxx -x c++ %unoptimised %s | FileCheck %s
// RUN: tail -n +9 %s > %t.c
// RUN: %plaincc -std=c89 -pedantic -Wall -Wsystem-headers -Werror %t.c -o %t && %t
// RUN: gcc -std=c89 -pedantic -Wall -Werror -I%bin/../lib/mvx/include %t.c -o %t && %t
// CHECK: declare hidden void @__mvx_vouch(ptr noundef, i64 noundef)

#include <mvx.h>

MVX_UNTRUSTED MVX_RECOVER(-1) static int parse(void) { return 0; }

int main(void) {
  int (*Callback)(void) = parse;
  mvx_vouch((const void *)&Callback, sizeof Callback);
  mvx_check_range((const void *)&Callback, sizeof Callback);
  return Callback();
}
