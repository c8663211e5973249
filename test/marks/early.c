// A library's constructor calls the program before the program's own have run.
// RUN: %plaincxx %internals -c %S/Inputs/probe.cpp -o %t.o
// RUN: %plaincc -DLIBRARY -fPIC -shared %s -o %t.so
// RUN: %mvxcc -O2 %s %t.o -Wl,--no-as-needed %t.so -o %t && %t

#include "Inputs/probe.h"
#include <errno.h>

void early(void (*callback)(void));

#ifdef LIBRARY
__attribute__((constructor)) static void start(void) { early(start); }
#else
void (*kept)(void);

void early(void (*callback)(void)) {
  *(volatile int *)&errno = EDOM;
  kept = callback;
  EXPECT(is_vouched(&kept) && errno == EDOM);
}

int main(void) { EXPECT(is_vouched(&kept)); }
#endif
