// RUN: %mvxcxx %unoptimised %s | %lower | FileCheck %s

using Code = void (*)();
struct Big {
  long Words[4];
};
struct Hooks {
  Code OnError;
};
struct Parser : Big, Hooks {
  [[mvx::untrusted]] Parser(Hooks &H);
  [[mvx::untrusted]] Big parse();
  void (Parser::*State)();
};

// The object under construction holds nothing yet.
// CHECK-LABEL: define {{.*}} @_ZN6ParserC2ER5Hooks(
// CHECK-SAME: dereferenceable(56) %{{.*}}, {{.*}} "mvx-pointers"="0" %
Parser::Parser(Hooks & /*H*/) {}

// CHECK-LABEL: define {{.*}} @_ZN6Parser5parseEv(
// CHECK-SAME: sret(%struct.Big) align 8 %{{.*}}, {{.*}} "mvx-pointers"="32,40" %
Big Parser::parse() { return {}; }

struct Owner {
  ~Owner();
  long Size;
  Code Release;
};
// CHECK-LABEL: define {{.*}} @_Z8indirect5Owner(
// CHECK-SAME: "mvx-pointers"="8"
[[mvx::untrusted]] void indirect(Owner /*O*/) {}

// CHECK-LABEL: define {{.*}} @_Z7genericI5HooksEvPT_(
// CHECK-SAME: "mvx-pointers"="0"
template <class T> [[mvx::untrusted]] void generic(T * /*Object*/) {}
template void generic(Hooks *);
