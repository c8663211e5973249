// Lets a test ask the runtime's shadow about its own memory.

#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
/// Whether any of the bytes is poisoned.
int poisoned(const void *begin, size_t size);
/// Whether exactly these bytes lie between two guards, and bear this name.
int guarded(const void *begin, size_t size, const char *name);
/// Whether nothing is poisoned in the dead part of the stack.
int stack_is_clean(void);
#ifdef __cplusplus
}
#endif

#define EXPECT(condition)                                                      \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

void some_gate(void);

#ifdef __has_attribute
#if __has_attribute(mvx_untrusted)
// Guards start only in a process that has a gate.
__attribute__((mvx_untrusted, weak)) void some_gate(void) {}
#endif
#endif
