// Marks cover libraries, with or without the flag, as they come and go.
// RUN: %plaincxx %internals -c %S/Inputs/probe.cpp -o %t.o
// RUN: echo '{ global: relocated; from_constructor; put; local: *; };' > %t.map
// RUN: %mvxcc -O2 -fPIC -shared -Wl,--version-script=%t.map,--gc-sections,-z,defs \
// RUN:   %S/Inputs/plugin.c -o %t.protected.so
// RUN: %plaincc -fPIC -shared -fuse-ld=lld -Wl,-z,pack-relative-relocs,--no-rosegment \
// RUN:   %S/Inputs/plugin.c -o %t.plain.so
// RUN: %mvxcc -O2 %s %t.o -o %t && %t %t.protected.so %t.plain.so
// RUN: %mvxcc -O2 -fno-pie -no-pie %s %t.o -o %t && %t %t.protected.so %t.plain.so

#include "Inputs/probe.h"
#include <dlfcn.h>

typedef void (*callback)(void);
static void local(void) {}

int main(int count, char **paths) {
  for (int round = 0; round < 3; ++round) {
    void *protected = dlopen(paths[1], RTLD_LAZY | RTLD_LOCAL);
    void *plain = dlopen(paths[2], RTLD_LAZY | RTLD_LOCAL);
    EXPECT(protected && plain);
    EXPECT(is_vouched(dlsym(protected, "relocated")));
    EXPECT(is_vouched(dlsym(protected, "from_constructor")));
    EXPECT(is_vouched(dlsym(plain, "relocated")));
    // The same address as last time, and no mark from then.
    callback *unmarked = dlsym(plain, "from_constructor");
    EXPECT(!is_vouched(unmarked));
    set_committed(unmarked);

    void (*put)(callback *, callback) = dlsym(protected, "put");
    callback slots[2];
    put(&slots[0], local);
    put(&slots[1], (callback)dlsym(plain, "put"));
    EXPECT(is_vouched(&slots[0]) && is_vouched(&slots[1]));

    dlclose(protected);
    dlclose(plain);
    EXPECT(!dlopen(paths[1], RTLD_LAZY | RTLD_NOLOAD));
  }
  // This would write to the flags of a library that was still attached.
  callback slot = local;
  set_tainted(&slot);
}
