// Bodies of the local functions in the call-out table. They are kept as
// bitcode, join the compartment at link time, and are checked like members.

#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LOCAL(name) __mvx_local_##name

void __mvx_require_room(size_t size, size_t room);

// Memory.

void *LOCAL(mempcpy)(char *to, const void *from, size_t size) {
  return (char *)memcpy(to, from, size) + size;
}

void *LOCAL(memccpy)(char *to, const char *from, int last, size_t limit) {
  const char *found = memchr(from, last, limit);
  char *end =
      LOCAL(mempcpy)(to, from, found ? (size_t)(found - from) + 1 : limit);
  return found ? end : NULL;
}

void LOCAL(bzero)(void *to, size_t size) { memset(to, 0, size); }

void LOCAL(explicit_bzero)(void *to, size_t size) { memset(to, 0, size); }

int LOCAL(bcmp)(const void *left, const void *right, size_t size) {
  return memcmp(left, right, size);
}

const void *LOCAL(memrchr)(const unsigned char *bytes, int byte, size_t size) {
  while (size-- != 0)
    if (bytes[size] == (unsigned char)byte)
      return bytes + size;
  return NULL;
}

// Strings.

int LOCAL(strncmp)(const unsigned char *left, const unsigned char *right,
                   size_t limit) {
  for (size_t i = 0; i < limit; ++i)
    if (left[i] != right[i] || left[i] == 0)
      return left[i] - right[i];
  return 0;
}

int LOCAL(strcmp)(const unsigned char *left, const unsigned char *right) {
  return LOCAL(strncmp)(left, right, SIZE_MAX);
}

int LOCAL(strncasecmp)(const unsigned char *left, const unsigned char *right,
                       size_t limit) {
  const int32_t *lower = NULL;
  for (size_t i = 0; i < limit; ++i) {
    if (left[i] != right[i]) {
      lower = lower ? lower : *__ctype_tolower_loc();
      if (lower[left[i]] != lower[right[i]])
        return lower[left[i]] - lower[right[i]];
    }
    if (left[i] == 0)
      break;
  }
  return 0;
}

int LOCAL(strcasecmp)(const unsigned char *left, const unsigned char *right) {
  return LOCAL(strncasecmp)(left, right, SIZE_MAX);
}

const char *LOCAL(strchrnul)(const char *text, int byte) {
  while (*text != 0 && *text != (char)byte)
    ++text;
  return text;
}

const char *LOCAL(strchr)(const char *text, int byte) {
  text = LOCAL(strchrnul)(text, byte);
  return *text == (char)byte ? text : NULL;
}

const char *LOCAL(strrchr)(const unsigned char *text, int byte) {
  return LOCAL(memrchr)(text, byte, strlen((const char *)text) + 1);
}

/// Finds \p pattern in text that ends after \p room bytes, or at its NUL if
/// \p terminated. A rolling hash keeps near misses from costing a comparison.
static const unsigned char *find(const unsigned char *text, size_t room,
                                 int terminated, const unsigned char *pattern,
                                 size_t size) {
  const uint64_t base = 0x9e3779b1;
  const uint64_t modulus = 0xfffffffb;
  uint64_t wanted = 0;
  uint64_t weight = 1;
  for (size_t i = 0; i < size; ++i) {
    wanted = (wanted * base + pattern[i]) % modulus;
    weight = weight * base % modulus;
  }
  uint64_t hash = 0;
  for (size_t end = 0;; ++end) {
    if (end >= size && hash == wanted &&
        memcmp(text + end - size, pattern, size) == 0)
      return text + end - size;
    if (end == room || (terminated && text[end] == 0))
      return NULL;
    uint64_t leaving = end >= size ? text[end - size] : 0;
    hash = (hash * base + text[end] + leaving * (modulus - weight)) % modulus;
  }
}

const void *LOCAL(memmem)(const void *text, size_t room, const void *pattern,
                          size_t size) {
  return find(text, room, 0, pattern, size);
}

const void *LOCAL(strstr)(const void *text, const void *pattern) {
  return find(text, SIZE_MAX, 1, pattern, strlen(pattern));
}

static size_t span(const unsigned char *text, const unsigned char *set,
                   uint64_t inside) {
  uint64_t members[4] = {0};
  for (; *set != 0; ++set)
    members[*set / 64] |= (uint64_t)1 << (*set % 64);
  size_t size = 0;
  while (text[size] != 0 &&
         (members[text[size] / 64] >> (text[size] % 64) & 1) == inside)
    ++size;
  return size;
}

size_t LOCAL(strspn)(const void *text, const void *set) {
  return span(text, set, 1);
}

size_t LOCAL(strcspn)(const void *text, const void *set) {
  return span(text, set, 0);
}

const char *LOCAL(strpbrk)(const char *text, const char *set) {
  text += LOCAL(strcspn)(text, set);
  return *text != 0 ? text : NULL;
}

char *LOCAL(stpcpy)(char *to, const char *from) {
  return (char *)LOCAL(mempcpy)(to, from, strlen(from) + 1) - 1;
}

char *LOCAL(strcpy)(char *to, const char *from) {
  LOCAL(stpcpy)(to, from);
  return to;
}

char *LOCAL(strncpy)(char *to, const char *from, size_t room) {
  size_t size = strnlen(from, room);
  memset(LOCAL(mempcpy)(to, from, size), 0, room - size);
  return to;
}

char *LOCAL(strncat)(char *to, const char *from, size_t limit) {
  *(char *)LOCAL(mempcpy)(to + strlen(to), from, strnlen(from, limit)) = 0;
  return to;
}

char *LOCAL(strcat)(char *to, const char *from) {
  return LOCAL(strncat)(to, from, SIZE_MAX);
}

char *LOCAL(strndup)(const char *text, size_t limit) {
  size_t size = strnlen(text, limit);
  char *copy = malloc(size + 1);
  if (copy)
    *(char *)LOCAL(mempcpy)(copy, text, size) = 0;
  return copy;
}

char *LOCAL(strdup)(const char *text) { return LOCAL(strndup)(text, SIZE_MAX); }

// What _FORTIFY_SOURCE calls.

void *LOCAL(__memmove_chk)(void *to, const void *from, size_t size,
                           size_t room) {
  __mvx_require_room(size, room);
  return memmove(to, from, size);
}

void *LOCAL(__memcpy_chk)(void *to, const void *from, size_t size,
                          size_t room) {
  return LOCAL(__memmove_chk)(to, from, size, room);
}

void *LOCAL(__mempcpy_chk)(void *to, const void *from, size_t size,
                           size_t room) {
  return (char *)LOCAL(__memmove_chk)(to, from, size, room) + size;
}

void *LOCAL(__memset_chk)(void *to, int byte, size_t size, size_t room) {
  __mvx_require_room(size, room);
  return memset(to, byte, size);
}

void LOCAL(__explicit_bzero_chk)(void *to, size_t size, size_t room) {
  LOCAL(__memset_chk)(to, 0, size, room);
}

char *LOCAL(__stpcpy_chk)(char *to, const char *from, size_t room) {
  return (char *)LOCAL(__mempcpy_chk)(to, from, strlen(from) + 1, room) - 1;
}

char *LOCAL(__strcpy_chk)(char *to, const char *from, size_t room) {
  LOCAL(__stpcpy_chk)(to, from, room);
  return to;
}

char *LOCAL(__strncpy_chk)(char *to, const char *from, size_t size,
                           size_t room) {
  __mvx_require_room(size, room);
  return LOCAL(strncpy)(to, from, size);
}

char *LOCAL(__strncat_chk)(char *to, const char *from, size_t limit,
                           size_t room) {
  __mvx_require_room(strlen(to) + strnlen(from, limit) + 1, room);
  return LOCAL(strncat)(to, from, limit);
}

char *LOCAL(__strcat_chk)(char *to, const char *from, size_t room) {
  return LOCAL(__strncat_chk)(to, from, SIZE_MAX, room);
}

// Searching and sorting.

typedef int (*Comparison)(const void *, const void *);

const void *LOCAL(bsearch)(const void *key, const char *items, size_t count,
                           size_t size, Comparison compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    int order = compare(key, items + middle * size);
    if (order == 0)
      return items + middle * size;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

/// Stable, as the GNU C library's qsort is, so equal items end up alike.
static void merge_sort(char *items, size_t count, size_t size,
                       Comparison compare, char *spare) {
  if (count < 2)
    return;
  char *middle = items + count / 2 * size;
  char *end = items + count * size;
  merge_sort(items, count / 2, size, compare, spare);
  merge_sort(middle, count - count / 2, size, compare, spare);
  char *left = items;
  char *right = middle;
  char *out = spare;
  for (; left < middle && right < end; out += size) {
    char **least = compare(left, right) <= 0 ? &left : &right;
    memcpy(out, *least, size);
    *least += size;
  }
  out = LOCAL(mempcpy)(out, left, middle - left);
  memcpy(items, spare, out - spare);
}

void LOCAL(qsort)(void *items, size_t count, size_t size, Comparison compare) {
  if (count < 2 || size == 0)
    return;
  char *spare = calloc(count, size);
  if (!spare)
    abort();
  merge_sort(items, count, size, compare, spare);
  free(spare);
}

// Allocation.

int __mvx_can_undo(void);

/// Stands in for realloc in a module with a gate that recovers. The real one is
/// a commit, after which there is no way back.
void *LOCAL(undoable_realloc)(void *block, size_t size) {
  if (size == 0 || !__mvx_can_undo())
    return realloc(block, size);
  void *moved = malloc(size);
  if (moved && block) {
    size_t old_size = malloc_usable_size(block);
    memcpy(moved, block, old_size < size ? old_size : size);
    free(block);
  }
  return moved;
}

int LOCAL(posix_memalign)(void **block, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0)
    return EINVAL;
  void *allocated = aligned_alloc(alignment, size);
  if (!allocated)
    return ENOMEM;
  *block = allocated;
  return 0;
}

// Byte order.

uint32_t LOCAL(htonl)(uint32_t value) { return __builtin_bswap32(value); }
uint32_t LOCAL(ntohl)(uint32_t value) { return __builtin_bswap32(value); }
uint16_t LOCAL(htons)(uint16_t value) { return __builtin_bswap16(value); }
uint16_t LOCAL(ntohs)(uint16_t value) { return __builtin_bswap16(value); }
