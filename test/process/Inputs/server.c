// Answers each byte of input after running a gate, and is idle in between.

#include "gate.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *Secret;

int main(int Argc, char **Argv) {
  // Put together at run time, so that only the heap holds it.
  Secret = malloc(64);
  strcat(strcpy(Secret, "secret of "), getenv("OWNER"));

  if (Argc > 1 && strcmp(Argv[1], "block-sigbus") == 0) {
    sigset_t Bus;
    sigemptyset(&Bus);
    sigaddset(&Bus, SIGBUS);
    sigprocmask(SIG_BLOCK, &Bus, NULL);
  }
  for (char Byte; read(STDIN_FILENO, &Byte, 1) == 1;) {
    runGate();
    if (write(STDOUT_FILENO, &Byte, 1) != 1)
      return 1;
  }
}
