// A growing array in the runtime's own memory, which a signal handler can use.

#ifndef MVX_RUNTIME_HOST_BUFFER_H
#define MVX_RUNTIME_HOST_BUFFER_H

#include "runtime/host/Shadow.h"
#include "runtime/protocol/Syscall.h"

#include <algorithm>
#include <cstring>

namespace mvx {

template <typename T> class Buffer {
public:
  /// The new items are not initialised, and the old ones may move.
  T *extend(u64 More) {
    if (More > Capacity - Count) [[unlikely]]
      grow(Count + More);
    Count += More;
    return Items + Count - More;
  }
  void push(const T &Item) { *extend(1) = Item; }

  void truncate(u64 Kept) { Count = Kept; }

  /// Gives back the pages of a large use.
  void clear() {
    constexpr u64 KeptBytes = u64{1} << 20;
    if (u64 Bytes = Count * sizeof(T); Bytes > KeptBytes) [[unlikely]]
      systemCall(SYS_madvise, toAddress(Items) + KeptBytes, Bytes - KeptBytes,
                 MADV_DONTNEED);
    Count = 0;
  }

  u64 size() const { return Count; }
  T &operator[](u64 Index) const { return Items[Index]; }
  T *begin() const { return Items; }
  T *end() const { return Items + Count; }

private:
  [[gnu::noinline]] void grow(u64 Least) {
    u64 Bytes = alignUp(std::max(Least, 2 * Capacity) * sizeof(T), ChunkSize);
    auto *Larger = static_cast<T *>(mapOwn(Bytes));
    if (Items) {
      std::copy_n(Items, Count, Larger);
      unmapOwn(Items, alignUp(Capacity * sizeof(T), ChunkSize));
    }
    Items = Larger;
    Capacity = Bytes / sizeof(T);
  }

  T *Items = nullptr;
  u64 Count = 0;
  u64 Capacity = 0;
};

} // namespace mvx

#endif
