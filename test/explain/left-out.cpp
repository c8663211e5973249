// Objects that the host made bring their code with them.
// RUN: %mvxcxx -O0 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=fun:
// RUN: %mvxcxx -O2 %s -o %t 2>&1 | FileCheck %s --implicit-check-not=fun:

// The lines that the warnings offer do settle them.
// RUN: %mvx explain %t | sed '1,/^Pointers to functions/d' > %t.list
// RUN: %mvxcxx -O2 -fmvx-list=%t.list %s -o %t 2>&1 | count 0

#include <functional>
#include <memory>
#include <mvx.h>

struct Reader {
  virtual ~Reader() = default;
  virtual int read(const char *) = 0;
  virtual int skip(const char *) = 0;
};
struct XmlReader : Reader {
  int read(const char *Text) override { return Text[0]; }
  int skip(const char *Text) override { return Text[1]; }
};

// CHECK-DAG: 'byVirtual({{.*}})' calls through entry 2 of a vtable
// CHECK-DAG: fun:XmlReader::read=member
MVX_UNTRUSTED int byVirtual(std::shared_ptr<Reader> &In, const char *Text) {
  int Result = In->read(Text);
  In.reset();
  return Result;
}

// CHECK-DAG: calls through the field at offset 24 of 'class std::function'
// CHECK-DAG: fun:{{_Z.*}}=member # std::_Function_handler<{{.*}}>::_M_invoke
MVX_UNTRUSTED int byFunction(std::function<int(int)> &F) { return F(1); }

int main(int Count, char **Words) {
  std::shared_ptr<Reader> In = std::make_shared<XmlReader>();
  std::function<int(int)> F = [&](int X) { return X + Count; };
  return byVirtual(In, Words[0]) + byFunction(F);
}
