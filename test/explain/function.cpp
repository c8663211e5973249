// A C++ function goes by its symbol, its signature, or any tail of its name.
// RUN: %mvxcxx -O2 %s -o %t
// RUN: for name in _ZN3xml5parseEPKc 'xml::parse(char const*)' xml::parse \
// RUN:   parse; do %mvx explain %t "$name" | FileCheck %s || exit; done
// CHECK: xml::parse(char const*) is in the compartment: it is a gate

// RUN: %mvx explain %t xml::Reader::at | FileCheck %s --check-prefix=TEMPLATE
// TEMPLATE: char xml::Reader<char>::at<int>(int) is in the compartment

// RUN: %mvx explain %t xml::Reader::first | FileCheck %s --check-prefix=INLINED
// INLINED: first is in the compartment: it was inlined into xml::parse

#include <mvx.h>

namespace xml {
template <typename T> struct Reader {
  const T *Text;
  T first() { return *Text; }
  template <typename N> [[gnu::noinline]] T at(N I) { return Text[I]; }
};

MVX_UNTRUSTED int parse(const char *Text) {
  Reader<char> In{Text};
  return In.at(In.first() & 1);
}
} // namespace xml

int main(int, char **Words) { return xml::parse(Words[0]); }
