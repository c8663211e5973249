// Accesses that miss an object by one byte. The program's argument chooses
// `over-read`, `under-read` or `overflow`; without one, they stay inside.
// A `bytewise` read is no copy, so its report cannot name the object.

#ifndef MVX_TEST_STRAYS_H
#define MVX_TEST_STRAYS_H

#include "seeded.h"

enum { Old = 'o', New = 'N' };

struct request {
  long first, count;
  int writes, bytewise;
  char reply[64];
};

static inline struct request request_for(int argc, char **argv, long size) {
  return (struct request){
      .first = -has(argc, argv, "under-read"),
      .count = size + has(argc, argv, "over"),
      .writes = has(argc, argv, "overflow"),
      .bytewise = has(argc, argv, "bytewise"),
  };
}

/// The bug: it believes the request's bounds.
__attribute__((noinline)) static void serve(struct request *request,
                                            char *object) {
  char *at = object + request->first;
  // Each byte is computed, so that the loop does not become a memcpy.
  if (request->bytewise)
    for (long i = 0; i < request->count; ++i)
      request->reply[i] = at[i] ^ request->bytewise ^ 1;
  else if (!request->writes)
    memcpy(request->reply, at, request->count);
  else
    for (long i = 0; i < request->count; ++i)
      at[i] = New;
}

/// Whether a byte outside \p object, which was filled with Old, was changed or
/// is in the reply.
__attribute__((noinline)) static int strayed(const struct request *request,
                                             const char *object, long size) {
  if (request->writes)
    return object[size] == New;
  for (long i = 0; i < request->count; ++i)
    if (request->reply[i] != Old)
      return 1;
  return 0;
}

static inline void conclude(const struct request *request, int has_strayed) {
  if (has_strayed)
    marker();
  puts(request->reply);
}

#endif
