// Where freed blocks wait, poisoned, before the allocator gets them back. Each
// thread has its own queue, so that a release takes no lock and a block returns
// to the allocator's cache for that thread.

#ifndef MVX_RUNTIME_HOST_HEAP_QUARANTINE_H
#define MVX_RUNTIME_HOST_HEAP_QUARANTINE_H

#include "runtime/host/State.h"
#include "runtime/protocol/Basics.h"

#include <atomic>

namespace mvx::heap {

class Quarantine {
public:
  /// For the whole process. The threads that have a queue share it evenly.
  static constexpr u64 TotalBytes = u64{1} << 20;
  static constexpr u64 LargestBlock = TotalBytes / 8;
  static constexpr u32 Capacity = 1024;

  /// Null if the thread is ending, or if there are too many.
  static Quarantine *ofThisThread() { return Mine ? Mine : claim(); }

  void push(u64 Address, u64 Size) {
    Entries[End++ % Capacity] = Address << SizeBits | Size / WordSize;
    Bytes += alignDown(Size, WordSize);
  }
  bool isOverfull() const {
    return End - Begin == Capacity ||
           Bytes > BytesPerThread.load(std::memory_order_relaxed);
  }
  u64 pop() {
    u64 Entry = Entries[Begin++ % Capacity];
    Bytes -= Entry % (1 << SizeBits) * WordSize;
    return Entry >> SizeBits;
  }

private:
  friend void openQuarantine();
  static constexpr unsigned SizeBits = 16;
  static_assert(LargestBlock / WordSize < 1 << SizeBits);

  static Quarantine *claim();
  static void drain(void *Queue);
  static void countThreads(int Change);

  [[gnu::tls_model("local-exec")]] // Only an executable has this code.
  static inline constinit thread_local Quarantine *Mine = nullptr;
  static constinit std::atomic<u64> BytesPerThread;

  std::atomic<bool> Taken;
  u32 Begin, End;
  u64 Bytes;
  u64 Entries[Capacity];
};

/// Call once, before any other use.
void openQuarantine();

/// Gives a block that has waited back to the allocator. In Malloc.cpp.
void evict(u64 Address);

} // namespace mvx::heap

#endif
