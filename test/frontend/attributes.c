// Every spelling works, on a declaration or a definition.
// RUN: %mvxcc -std=c23 -Wall -Werror %unoptimised %s | %roles \
// RUN:   | FileCheck %s --match-full-lines --implicit-check-not=:
// RUN: %mvxcc -std=c23 -O2 -g %unoptimised %s | %lower \
// RUN:   | not grep -E 'annotation|llvm.metadata|__mvx_unit'

#include <mvx.h>

// CHECK: a_gnu: untrusted
__attribute__((mvx_untrusted)) void a_gnu(void) {}

// CHECK: b_standard: trusted
[[mvx::trusted]] void b_standard(void) {}

// CHECK: c_macro: member
MVX_MEMBER void c_macro(void) {}

// CHECK: d_pragma: untrusted
#ifdef MVX_ENABLED
#pragma clang attribute push(__attribute__((mvx_untrusted)),                   \
                             apply_to = function)
void d_pragma(void) {}
#pragma clang attribute pop
#endif

// CHECK: e_prototype: untrusted
MVX_UNTRUSTED void e_prototype(void);
void e_prototype(void) {}

// CHECK: f_external: trusted
MVX_TRUSTED void f_external(void);

// CHECK: g_used_first: untrusted
void g_used_first(void);

// CHECK: h_table: member
MVX_MEMBER void (*h_table[])(void) = {a_gnu};

// CHECK: i_external_table: member
MVX_MEMBER extern void (*i_external_table[])(void);

void plain(void) {
  f_external();
  g_used_first();
  i_external_table[0]();
}

MVX_UNTRUSTED void g_used_first(void) {}

// CHECK: j_both: untrusted
MVX_MEMBER MVX_UNTRUSTED void j_both(void) {}

// CHECK: k_underscores: untrusted
__attribute__((__mvx_untrusted__)) void k_underscores(void) {}
