// A gate for tests that care about what happens around it.

#ifndef MVX_TEST_PROCESS_INPUTS_GATE_H
#define MVX_TEST_PROCESS_INPUTS_GATE_H

#include <assert.h>

__attribute__((mvx_untrusted)) static void reverse(char *Text, int Size) {
  for (int I = 0; I < Size / 2; ++I) {
    char Kept = Text[I];
    Text[I] = Text[Size - 1 - I];
    Text[Size - 1 - I] = Kept;
  }
}

static inline void runGate(void) {
  static volatile int Size = 4;
  char Text[] = "gate";
  reverse(Text, Size);
  assert(Text[0] == 'e' && Text[3] == 'g');
}

#endif
