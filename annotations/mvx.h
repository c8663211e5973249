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
/* On a gate: after a divergence, undo the call and return the value. */
#define MVX_RECOVER(value) __attribute__((mvx_recover(value)))
/* Returns a block whose size is parameter n, counted from 1. */
#define MVX_ALLOCATOR(n) __attribute__((mvx_allocator(n)))
/* Releases the block in parameter n, which nothing may touch afterwards. */
#define MVX_DEALLOCATOR(n) __attribute__((mvx_deallocator(n)))
/* Calls mvx_check_range before each return: "reply->first[next], data, size".
 */
#define MVX_RANGE(path) __attribute__((mvx_range(path)))
#else
#define MVX_UNTRUSTED
#define MVX_TRUSTED
#define MVX_MEMBER
#define MVX_RECOVER(value)
#define MVX_ALLOCATOR(n)
#define MVX_DEALLOCATOR(n)
#define MVX_RANGE(path)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): a C interface. */

#ifdef MVX_ENABLED
__attribute__((visibility("hidden"))) void __mvx_vouch(const void *, size_t);
__attribute__((visibility("hidden"))) void __mvx_check_range(const void *,
                                                             size_t);
#endif

#ifdef __GNUC__
#define MVX_INLINE static __inline__ __attribute__((unused))
#else
#define MVX_INLINE static inline
#endif

/* Vouches for the code pointers that code built without protection stored in
 * the object, so that the compartment may call them. Never pass memory that
 * holds untrusted input. */
MVX_INLINE void mvx_vouch(const void *object, size_t size) {
#ifdef MVX_ENABLED
  __mvx_vouch(object, size);
#else
  (void)object;
  (void)size;
#endif
}

/* In a gate, it is a divergence unless the range is readable and holds no guard
 * or freed byte. A null or empty range passes, and so does any outside a gate.
 */
MVX_INLINE void mvx_check_range(const void *begin, size_t size) {
#ifdef MVX_ENABLED
  __mvx_check_range(begin, size);
#else
  (void)begin;
  (void)size;
#endif
}

#undef MVX_INLINE

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
