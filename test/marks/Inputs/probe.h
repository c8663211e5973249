// Lets a test read marks, and set them as a commit would.

#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
int is_vouched(const void *slot);
int is_tainted(const void *slot);
void set_committed(void *slot);
void set_tainted(void *slot);
/// Sets a word with no mark, as code built without the flag does.
void store_plainly(void *slot, void (*function)(void));
#ifdef __cplusplus
}
#endif

#define EXPECT(condition)                                                      \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _Exit(1)))
