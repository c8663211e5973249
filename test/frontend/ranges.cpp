// A declared range becomes a null-safe walk that checks each range it reaches.
// The program stands in for the runtime, to show which those are.
//
// RUN: %mvxcxx %unoptimised %s | %opt -passes=mvx-annotations,mvx-ranges -S -o %t.ll
// RUN: %plaincxx %t.ll -o %t
// RUN: %t | FileCheck %s --match-full-lines
// RUN: not --crash %t cycle > /dev/null

#include <mvx.h>
#include <stdio.h>

static const char Text[] = "0123456789";

extern "C" void __mvx_check_range(const void *Begin, size_t Size) {
  printf("%c %zd\n", *static_cast<const char *>(Begin), Size);
}

struct Buffer {
  const char *Begin, *End;
};
struct Link {
  Buffer *Data;
  Link *Next;
};
struct Header {
  struct {
    short Size;
    const char *Data;
  } Name;
};
struct Tagged {
  long Tag;
};
struct Reply : Tagged, Header {
  Link *First;
  MVX_RANGE("this->Name, Data, Size") void finish() {}
};

MVX_RANGE("Out->First[Next]->Data, Begin, End")
MVX_RANGE("Out, Name.Data, Name.Size")
static void fill(Buffer TwoArguments, Reply *Out) { Out = nullptr; }

MVX_RANGE("return, Begin, End") static Buffer *pick(Buffer *It) { return It; }

int main(int Count, char **) {
  Buffer Forward = {Text + 1, Text + 4};
  Buffer Backward = {Text + 5, Text + 3};
  Link Third = {&Backward, nullptr};
  Link Empty = {nullptr, &Third};
  Link First = {&Forward, &Empty};
  if (Count > 1)
    Third.Next = &First;
  Reply Out = {{}, {{-1, Text + 7}}, &First};

  // CHECK:      1 3
  // CHECK-NEXT: 5 -2
  // CHECK-NEXT: 7 -1
  fill({}, &Out);
  fill({}, nullptr);
  // CHECK-NEXT: 1 3
  pick(&Forward);
  pick(nullptr);
  // CHECK-NEXT: 7 2
  // CHECK-EMPTY:
  Out.Name.Size = 2;
  Out.finish();
}
