// RUN: %mvxcxx -std=c++20 -Werror %unoptimised %s | %roles | llvm-cxxfilt \
// RUN:   | FileCheck %s --implicit-check-not=trusted --implicit-check-not=member

struct Parser {
  // CHECK-DAG: Parser::Parser(): untrusted
  [[mvx::untrusted]] Parser() {}
  // CHECK-DAG: Parser::feed(): untrusted
  [[mvx::untrusted]] void feed();
  // CHECK-DAG: Parser::log(): trusted
  [[mvx::trusted]] static void log();
  void plain() {}
};
void Parser::feed() {}

// CHECK-DAG: void generic<int>(int): untrusted
// CHECK-DAG: void generic<char>(char): untrusted
template <class T> [[mvx::untrusted]] void generic(T) {}

// CHECK-DAG: Box<int>::open(): member
template <class T> struct Box {
  void open();
};
template <class T> [[mvx::member]] void Box<T>::open() {}

// A thunk only leads to the gate.
struct Left {
  virtual void left();
};
struct Right {
  virtual void right();
};
struct Both : Left, Right {
  // CHECK-DAG: {{^}}Both::right(): untrusted
  [[mvx::untrusted]] void right() override;
};
void Both::right() {}

void use() {
  Parser P;
  P.plain();
  Parser::log();
  generic(1);
  generic('c');
  Box<int>().open();
  // CHECK-DAG: operator()(int) const: untrusted
  [](int) __attribute__((mvx_untrusted)) {}(1);
  // CHECK-DAG: {{operator\(\)<long>|clIlE}}{{.*}}: untrusted
  [](auto) __attribute__((mvx_untrusted)) {}(1L);
}
