// No address is code in two variants, and the same offset in two images is not
// the same function. The program reads the images that its variants run.
//
// RUN: %mvxcxx -O2 -std=c++20 -I%S/../.. %s -o %t
// RUN: %clean %t | FileCheck %s
// CHECK-COUNT-6: overlap 0, same order 0, same bytes 0
// CHECK: plain code in an image: 0

#include "runtime/protocol/Module.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mvx.h>
#include <string>
#include <vector>

extern "C" [[gnu::weak]] const mvx::Module __mvx_module;

template <int N> [[gnu::noinline]] int step(const int *Values) {
  if constexpr (N == 0)
    return Values[0];
  else
    return step<N - 1>(Values) * Values[N];
}

MVX_UNTRUSTED int product(const int *Values) { return step<11>(Values); }

static std::vector<std::string> functionOrder(const mvx::Image &Code) {
  std::vector<std::string> Order;
  for (mvx::u64 I = 0; I < Code.RowCount; ++I) {
    const mvx::SourceFrame &Frame = __mvx_module.Frames[Code.Rows[I].Frame];
    const char *Name = __mvx_module.Strings + Frame.Function;
    if (Code.Rows[I].Frame != 0 && std::ranges::count(Order, Name) == 0)
      Order.emplace_back(Name);
  }
  return Order;
}

int main() {
  const int Values[12] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  bool HoldsPlainCode = false;
  for (const mvx::Image &Left : __mvx_module.Images) {
    HoldsPlainCode |= Left.Bytes.contains(mvx::toAddress(&product));
    if (functionOrder(Left).size() < 13)
      return 1;
    for (const mvx::Image *Right = __mvx_module.Images; Right < &Left; ++Right)
      std::printf("overlap %d, same order %d, same bytes %d\n",
                  Left.Bytes.overlaps(Right->Bytes),
                  functionOrder(Left) == functionOrder(*Right),
                  std::memcmp(mvx::toPointer<char>(Left.Bytes.Begin),
                              mvx::toPointer<char>(Right->Bytes.Begin),
                              std::min(Left.Bytes.Size, Right->Bytes.Size)) ==
                      0);
  }
  std::printf("plain code in an image: %d\n", HoldsPlainCode);
  return product(Values) - 1;
}
