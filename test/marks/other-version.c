// A module refuses to use a runtime of another protocol version.
// RUN: %mvxcc -fPIC -shared %S/Inputs/plugin.c -o %t.so
// RUN: %plaincc %s -Wl,--no-as-needed %t.so -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s

// CHECK: FATAL: MVX: the executable was built for protocol version 9999

asm(".pushsection .note.mvx, \"a\", @note\n"
    ".balign 4\n"
    ".long 4, 4, 9999\n"
    ".asciz \"MVX\"\n"
    ".long 0\n"
    ".popsection");

int main(void) {}
