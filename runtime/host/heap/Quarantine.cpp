// Hands queues to threads, and empties a queue when its thread ends. After a
// fork, the queues of the other threads keep their blocks for good.

#include "runtime/host/heap/Quarantine.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Shadow.h"

#include <algorithm>
#include <pthread.h>
#include <span>

namespace mvx::heap {

constexpr u64 MaxQueues = ChunkSize / sizeof(Quarantine);

MVX_STATE std::atomic<u64> Quarantine::BytesPerThread;
MVX_STATE static Quarantine *Queues;
MVX_STATE static pthread_key_t DrainKey;
MVX_STATE static std::atomic<int> ThreadCount;
[[gnu::tls_model("local-exec")]] static constinit thread_local bool HasClaimed;

void openQuarantine() {
  if (pthread_key_create(&DrainKey, Quarantine::drain) == 0)
    Queues = static_cast<Quarantine *>(mapOwn(MaxQueues * sizeof(Quarantine)));
}

void Quarantine::countThreads(int Change) {
  BytesPerThread = TotalBytes / std::max(ThreadCount += Change, 1);
}

Quarantine *Quarantine::claim() {
  if (HasClaimed || !Queues)
    return nullptr;
  HasClaimed = true;
  KeepErrno Errno;
  for (Quarantine &Each : std::span(Queues, MaxQueues)) {
    if (Each.Taken || Each.Taken.exchange(true))
      continue;
    if (pthread_setspecific(DrainKey, &Each) != 0) {
      Each.Taken = false;
      return nullptr;
    }
    countThreads(+1);
    return Mine = &Each;
  }
  return nullptr;
}

void Quarantine::drain(void *Queue) {
  auto &Ending = *static_cast<Quarantine *>(Queue);
  Mine = nullptr;
  while (Ending.Begin != Ending.End)
    evict(Ending.pop());
  countThreads(-1);
  Ending.Taken = false;
}

} // namespace mvx::heap
