// The table of a second base holds thunks. The warning names their method.
// RUN: %mvxcxx -O2 %s -o %t 2>&1 | FileCheck %s
// CHECK: fun:Both::read=member # non-virtual thunk to Both::read(char*)

// RUN: %mvxcxx -O2 -DROLE=MVX_MEMBER %s -o %t 2>&1 | count 0
// RUN: %mvxcxx -O2 -DROLE=MVX_TRUSTED %s -o %t 2>&1 | count 0
// RUN: %mvxcxx -O2 -DROLE=MVX_UNTRUSTED %s -o %t 2>&1 | count 0

#include <mvx.h>

#ifndef ROLE
#define ROLE
#endif

struct Named {
  virtual void name() {}
};
struct Reader {
  virtual int read(char *) = 0;
};
struct Both : Named, Reader {
  ROLE int read(char *Text) override { return *Text; }
};

MVX_UNTRUSTED int parse(Reader &In, char *Text) { return In.read(Text); }

int main(int, char **Words) {
  Both In;
  return parse(In, Words[0]);
}
