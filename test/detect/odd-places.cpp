// A forged virtual table, and an empty slot at an odd address, that the gate
// reaches through no type and the host calls afterwards.
//
// RUN: %like_plain
// RUN: %caught tainted-code-pointer virtual
// RUN: %caught tainted-code-pointer packed

#include "seeded.h"

#include <new>

struct Handler {
  virtual void run() { puts("ran"); }
};

struct Holder {
  char Name[16];
  Handler Held;
};

struct [[gnu::packed]] Packed {
  char Name[13];
  void (*Done)();
};

MVX_UNTRUSTED void parse(void *Into, const void *Input, size_t Size) {
  memcpy(Into, Input, Size);
}

int main(int Count, char **Words) {
  static uint64_t Input[64];
  put_address(&Input[60], marker);
  Input[2] = reinterpret_cast<uintptr_t>(&Input[60]);
  Holder Object;
  parse(&Object, Input, has(Count, Words, "virtual") ? 24 : 16);
  Handler *volatile Unknown = &Object.Held;
  Unknown->run();

  // The slot may straddle the end of a line.
  alignas(256) static char Room[512];
  Packed &Odd = *new (Room + 229 + getpid() % 16) Packed{};
  put_address(reinterpret_cast<char *>(Input) + 13, marker);
  parse(&Odd, Input, has(Count, Words, "packed") ? 21 : 13);
  if (Odd.Done)
    Odd.Done();
}
