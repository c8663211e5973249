// What the runtime takes for code, a function's entry, and protected memory.
// RUN: %plaincxx %internals -c %s -o %t.o
// RUN: %plaincxx -fuse-ld=lld %t.o %runtime -o %t && %t
// RUN: %plaincxx -fuse-ld=lld -Wl,--no-rosegment,-z,norelro %t.o %runtime -o %t && %t
// RUN: %plaincxx -fuse-ld=bfd -no-pie -Wl,-z,noseparate-code %t.o %runtime -o %t && %t
// RUN: %plaincxx -fuse-ld=lld -static %t.o %runtime -o %t && %t

#include "Inputs/probe.h"
#include "runtime/host/Modules.h"

using namespace mvx;

static const char Constant[] = "constant";
static u64 Variable;

[[gnu::noinline]] static u64 returnAddress() {
  return toAddress(__builtin_return_address(0));
}

int main() {
  refreshModules();
  for (u64 Function : {toAddress(&returnAddress), toAddress(&puts)}) {
    EXPECT(isCode(Function) && isCode(Function | u64{0xabcd} << 48));
    EXPECT(codeFilter()[filterIndex(Function)] != 0);
    EXPECT(isFunctionEntry(Function) && isProtected({Function, 1}));
  }
  EXPECT(isCode(returnAddress()) && !isFunctionEntry(returnAddress()));
  EXPECT(!isCode(toAddress(Constant)) && isProtected({toAddress(Constant), 1}));
  EXPECT(!isCode(0) && !isFunctionEntry(0) && !isCode(~u64{0}));
  for (u64 Data : {toAddress(&Variable), toAddress(malloc(8))})
    EXPECT(!isCode(Data) && !isProtected({Data, WordSize}));

  // The check for changes must be able to succeed without the loader's lock.
  const WatchedLink *Last = WatchedLinks;
  EXPECT(Last->Map != nullptr);
  while (Last[1].Map)
    ++Last;
  EXPECT(Last->Map.load()->l_next == nullptr);
}
