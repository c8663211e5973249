// Built without the flag, and linked into a protected test.

#include "shadow.h"
#include "runtime/host/Guards.h"

#include <cstring>

using namespace mvx;

int poisoned(const void *begin, size_t size) {
  return firstPoisoned({toAddress(begin), size}).has_value();
}

int guarded(const void *begin, size_t size, const char *name) {
  Range Bytes{toAddress(begin), size};
  for (u64 Outside : {Bytes.Begin - 1, Bytes.end()}) {
    std::optional<Object> Found = objectAround(Outside);
    if (!firstPoisoned({Outside, 1}) || !Found || Found->Bytes != Bytes ||
        (name && Found->Name && strcmp(name, Found->Name) != 0))
      return false;
  }
  return !poisoned(begin, size);
}

int stack_is_clean() {
  constexpr u64 Depth = 1 << 16;
  return !firstPoisoned({toAddress(__builtin_frame_address(0)) - Depth, Depth});
}
