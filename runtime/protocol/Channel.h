// The memory that the host shares with one follower process: a ring of bytes in
// each direction, and a bell for each side to sleep on. Never calls libc.
//
// The follower can write all of it. An Endpoint therefore keeps its own
// positions, and copies within the ring whatever the shared cursors claim.

#ifndef MVX_RUNTIME_PROTOCOL_CHANNEL_H
#define MVX_RUNTIME_PROTOCOL_CHANNEL_H

#include "runtime/protocol/Records.h"
#include "runtime/protocol/Syscall.h"

#include <atomic>
#include <ctime>
#include <linux/futex.h>

namespace mvx {

/// Two cache lines, since processors fetch them in pairs.
constexpr u64 SharingDistance = 128;

/// Sleeps while \p Word holds \p Expected. It may return early.
template <typename T>
void sleepOn(std::atomic<T> &Word, T Expected, const timespec *Timeout) {
  static_assert(sizeof(Word) == sizeof(u32));
  systemCall(SYS_futex, &Word, FUTEX_WAIT, Expected, Timeout);
}
template <typename T> void wakeSleeper(std::atomic<T> &Word) {
  static_assert(sizeof(Word) == sizeof(u32));
  systemCall(SYS_futex, &Word, FUTEX_WAKE, 1);
}

/// What a sleeper waits for; a set of bits.
enum Need : u32 { NeedsBytes = 1, NeedsRoom = 2, NeedsEither = 3 };

/// Lets one side sleep, and costs the other no system call unless it does.
class alignas(SharingDistance) Bell {
public:
  template <typename Condition>
  void sleep(Need Wanted, Condition Ready, const timespec *Timeout) {
    Needs.store(Wanted, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (!Ready())
      sleepOn<u32>(Needs, Wanted, Timeout);
    Needs.store(0, std::memory_order_relaxed);
  }

  /// The sleeper either wakes or has seen the caller's earlier stores.
  void ring(Need Met) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    nudge(Met);
  }

  /// Cheaper than ring, but can miss a side that is just falling asleep.
  void nudge(Need Met) {
    if ((Needs.load(std::memory_order_relaxed) & Met) &&
        Needs.exchange(0, std::memory_order_relaxed))
      wakeSleeper(Needs);
  }

private:
  /// The sleeper sets it and either side clears it, ordered by the fences.
  std::atomic<u32> Needs;
};

struct Ring {
  static constexpr u64 Size = u64{1} << 17;
  /// The count of bytes ever sent. Only the sender writes it (release).
  alignas(SharingDistance) std::atomic<u64> Head;
  /// Of bytes ever received; it lags. Only the receiver writes it (release).
  alignas(SharingDistance) std::atomic<u64> Tail;
  alignas(SharingDistance) u8 Bytes[Size];
};

/// What a follower maps. The image, the tables and the state then arrive in
/// that order, ahead of the stream.
struct FollowerPlan {
  Range Image;
  u64 StackBottom;
  u64 TablesSize;
  u64 StateSize;
  bool MaySpin;
};

/// The steps of starting the monitor or a follower that the system can refuse.
enum class StartStep : u32 {
  None,
  Fork,
  Detach,
  Watch,
  FindChannel,
  Map,
  Trace,
  Seal,
};

struct Refusal {
  StartStep Step = StartStep::None;
  i32 Errno = 0;

  /// From the \p Result of a system call; false if that succeeded.
  static Refusal of(StartStep Step, i64 Result) {
    return Result < 0 ? Refusal{Step, static_cast<i32>(-Result)} : Refusal{};
  }
  explicit operator bool() const { return Step != StartStep::None; }
};

struct alignas(PageSize) Channel {
  FollowerPlan Plan; ///< The host writes it before it asks for a follower.
  Refusal Refused;   ///< Written before the slot becomes SlotState::Refused.
  /// The host sets it (release). Once out of bytes, the follower answers with
  /// the size of its saved state, as a u64, and that state.
  std::atomic<bool> Recalled;
  /// The follower writes it before a request or its fault is published.
  alignas(SharingDistance) Backtrace Trace;
  Bell HostBell;
  Bell FollowerBell;
  Ring ToFollower;
  Ring ToHost;
};

/// A request travels as this much of its start, then its used Inputs, its used
/// Words, and the bytes that it shows.
constexpr u64 RequestHeadSize = offsetof(Request, Inputs);

constexpr u64 usedWords(const Request &Asked) {
  bool HasWords =
      Asked.Kind == RequestKind::Forward || Asked.Kind == RequestKind::Check ||
      Asked.Kind == RequestKind::Call || Asked.Kind == RequestKind::Return;
  return HasWords ? Asked.Count : 0;
}

/// One side's private view of a channel that started as all zeroes.
class Endpoint {
public:
  static Endpoint ofHost(Channel &Shared, bool MaySpin) {
    return {Shared.ToFollower, Shared.ToHost, Shared.HostBell,
            Shared.FollowerBell, MaySpin};
  }
  static Endpoint ofFollower(Channel &Shared, bool MaySpin) {
    return {Shared.ToHost, Shared.ToFollower, Shared.FollowerBell,
            Shared.HostBell, MaySpin};
  }
  constexpr Endpoint() = default;

  bool canSend() {
    if (Room == 0) {
      u64 Used = Sent - Out->Tail.load(std::memory_order_acquire);
      Room = Ring::Size - least(Used, Ring::Size);
    }
    return Room != 0;
  }

  bool canReceive() {
    if (Unread == 0)
      Unread = In->Head.load(std::memory_order_acquire) - Received;
    return Unread != 0;
  }

  /// Returns how many bytes fitted. The peer sees them after offer or flush.
  u64 sendSome(const u8 *From, u64 Size) {
    if (!canSend())
      return 0;
    u64 Offset = Sent % Ring::Size;
    Size = least(least(Size, Room), Ring::Size - Offset);
    __builtin_memcpy(Out->Bytes + Offset, From, Size);
    Sent += Size;
    Room -= Size;
    return Size;
  }

  /// Returns how many bytes were there.
  u64 receiveSome(u8 *To, u64 Size) {
    if (!canReceive())
      return 0;
    u64 Offset = Received % Ring::Size;
    Size = least(least(Size, Unread), Ring::Size - Offset);
    __builtin_memcpy(To, In->Bytes + Offset, Size);
    Received += Size;
    Unread -= Size;
    // Room goes back in large pieces, so that the sender seldom loses the
    // cursor's cache line and is never woken for a few bytes.
    if (Received - Returned >= Ring::Size / 4) {
      Returned = Received;
      In->Tail.store(Returned, std::memory_order_release);
      Peer->ring(NeedsRoom);
    }
    return Size;
  }

  /// Lets the peer start on what was sent, if it can run meanwhile.
  void offer() {
    Out->Head.store(Sent, std::memory_order_release);
    if (MaySpin)
      Peer->nudge(NeedsBytes);
  }

  /// Must precede a wait for anything that depends on what was sent.
  void flush() {
    Out->Head.store(Sent, std::memory_order_release);
    Peer->ring(NeedsBytes);
  }

  /// Returns whether \p Ready came true within some tens of microseconds.
  template <typename Condition> bool spin(Condition Ready) {
    if (Ready())
      return true;
    // On a busy machine the peer may be waiting for this very processor, so
    // after a run of misses only an occasional spin tests the water.
    if (MaySpin && (Misses < ToleratedMisses || Misses % RetryPeriod == 0)) {
      for (unsigned I = 0; I < SpinPauses; ++I) {
        __builtin_ia32_pause();
        if (Ready()) {
          Misses = 0;
          return true;
        }
      }
    }
    ++Misses;
    return false;
  }

  /// May return early. \p Timeout may be null.
  template <typename Condition>
  void sleep(Need Wanted, Condition Ready, const timespec *Timeout) {
    Own->sleep(Wanted, Ready, Timeout);
  }

private:
  static constexpr unsigned SpinPauses = 1024;
  static constexpr u32 ToleratedMisses = 4;
  static constexpr u32 RetryPeriod = 32;

  static constexpr u64 least(u64 A, u64 B) { return A < B ? A : B; }

  Endpoint(Ring &Out, Ring &In, Bell &Own, Bell &Peer, bool MaySpin)
      : Out(&Out), In(&In), Own(&Own), Peer(&Peer), MaySpin(MaySpin) {}

  Ring *Out = nullptr;
  Ring *In = nullptr;
  Bell *Own = nullptr;
  Bell *Peer = nullptr;
  u64 Sent = 0;
  u64 Room = 0; ///< When Out->Tail was last read, less what was sent since.
  u64 Received = 0;
  u64 Unread = 0;   ///< Likewise, for In->Head.
  u64 Returned = 0; ///< What In->Tail was last set to.
  u32 Misses = 0;
  bool MaySpin = false;
};

} // namespace mvx

#endif
