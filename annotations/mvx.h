/* The annotations of PMVX, for C89 and later and for C++.
 *
 * With another compiler, or with protection off, everything here does nothing,
 * so a project can keep a copy of this file. */

#ifndef MVX_H
#define MVX_H

#include <stddef.h>

#ifdef __has_attribute
#if __has_attribute(mvx_untrusted)
#define MVX_ENABLED 1
#endif
#endif

#ifdef MVX_ENABLED
/* A gate: this function and what it reaches run in all variants. */
#define MVX_UNTRUSTED __attribute__((mvx_untrusted))
/* Runs once, even when the compartment calls it. */
#define MVX_TRUSTED __attribute__((mvx_trusted))
/* A function, or a table of functions, that belongs to the compartment but is
 * not a gate. */
#define MVX_MEMBER __attribute__((mvx_member))
#else
#define MVX_UNTRUSTED
#define MVX_TRUSTED
#define MVX_MEMBER
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): a C interface. */

#ifdef MVX_ENABLED
__attribute__((visibility("hidden"))) void __mvx_vouch(const void *, size_t);
#endif

/* Vouches for the code pointers that code built without protection stored in
 * the object, so that the compartment may call them. Never pass memory that
 * holds untrusted input. */
#ifdef __GNUC__
static __inline__
    __attribute__((unused))
#else
static inline
#endif
    void
    mvx_vouch(const void *object, size_t size) {
#ifdef MVX_ENABLED
  __mvx_vouch(object, size);
#else
  (void)object;
  (void)size;
#endif
}

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
