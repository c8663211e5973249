// Under a program that was not rebuilt, the first library is elected and stays.
// RUN: %plaincxx %internals -c %S/Inputs/probe.cpp -o %t.o
// RUN: %mvxcc -O2 -fPIC -shared %S/Inputs/plugin.c %t.o -o %t.first.so
// RUN: %mvxcc -O2 -fPIC -shared %S/Inputs/plugin.c -o %t.second.so
// RUN: %plaincc %s -o %t && %t %t.first.so %t.second.so

#include "Inputs/probe.h"
#include <dlfcn.h>

int main(int count, char **paths) {
  void *first = dlopen(paths[1], RTLD_LAZY);
  void *second = dlopen(paths[2], RTLD_LAZY);
  int (*vouched)(const void *) = dlsym(first, "is_vouched");
  void (*put)(void **, void *) = dlsym(second, "put");
  dlclose(first);
  void *slot;
  put(&slot, main);
  EXPECT(vouched(&slot) && vouched(dlsym(second, "from_constructor")));
}
