// The variants of one activation, and the stream that keeps them in step.
//
// The leader reads each record as soon as it is written. Followers on the
// host's thread catch up when the stream is full or the leader wants to meet;
// followers in processes get each record at once.

#ifndef MVX_RUNTIME_HOST_TEAM_H
#define MVX_RUNTIME_HOST_TEAM_H

#include "runtime/host/Report.h"
#include "runtime/host/Variant.h"

#include <algorithm>
#include <span>
#include <utility>

namespace mvx {

class Team {
public:
  void bind(const Module &Described);
  void reset();

  void beginGate(const Gate &Running);
  void endGate();

  /// Room for a record with \p PayloadSize bytes after it. The answer to one
  /// request always fits.
  template <typename T> T &append(RecordKind Kind, u64 PayloadSize = 0) {
    auto &Added = *reinterpret_cast<T *>(Stream + Written);
    Added.Kind = Kind;
    Added.Size = sizeof(T) + alignUp(PayloadSize, WordSize);
    Written += Added.Size;
    return Added;
  }
  /// Where the next record will be.
  template <typename T> T &next() {
    return *reinterpret_cast<T *>(Stream + Written);
  }

  /// Runs the leader to its next request.
  [[gnu::always_inline]] const Request &advance() {
    Unanswered = Met = false;
    if (Written >= FeedAt) [[unlikely]]
      feedFollowers();
    u64 Unread = std::exchange(LeaderRead, Written);
    Members[0].feed(Stream + Unread, Stream + Written, Base);
    const Request &Asked = Members[0].await();
    Unanswered = true;
    if (Written >= RecycleAt) [[unlikely]]
      recycle();
    return Asked;
  }

  /// Brings the followers to the leader's request, and reports them unless they
  /// ask for the same kind of thing.
  void meet();

  struct Agreement {
    u64 CodeWords = 0; ///< Bit N: word N is one code pointer in all variants.
    bool AnyEncoded = false; ///< Some word holds one, or part of one.
  };
  /// After a meeting: reports words that differ in any other way.
  Agreement agreeOnWords(u64 Pointers, Divergence Otherwise);

  /// Once the answer to a meeting is in the stream.
  void leaveMeeting();

  /// After the host has run other code.
  void resumeAfterCallOut();

  /// While they wait for an opaque call-out.
  void recallFollowers();

  /// Ends the process, or else jumps to Escape. Returns only to a leader that
  /// has diverged before, and now runs as the plain code would.
  void report(const Finding &Found);
  /// For what the leader cannot run on from.
  [[noreturn]] void fail(const Finding &Found);

  /// Names the bytes at \p Address as poisoned if they are, or as copied from
  /// poisoned ones; or else returns \p Otherwise.
  Finding blamePoison(const Finding &Otherwise, bool Wrote) const;

  /// If \p Bytes start at a live local of the leader's, and leave it.
  std::optional<Finding> findLocalGuard(Range Bytes) const;

  /// After a jump to Escape: drops the followers for the rest of the gate, and
  /// returns the leader's request, which has still to be answered.
  const Request &goOnAlone();
  bool isAlone() const { return Count == 1; }

  /// For __builtin_setjmp. Must be set in a gate that recovers or only logs.
  void *Escape[5];
  /// Until the gate commits, if it recovers.
  bool Undoable = false;
  Sequel Escaped = Sequel::Abort;

  bool usesProcesses() const { return Members[1].inProcess(); }
  bool ownsSegment(u64 Given) const {
    return std::ranges::any_of(
        std::span(Members, Count),
        [&](const Variant &Each) { return Each.local().base() == Given; });
  }
  const Gate &gate() const { return *Entered; }
  const Carrier<HostOwner> &leader() const { return Members[0].local(); }
  std::span<Variant> followers() { return {Members + 1, Count - 1}; }

private:
  void feedFollowers();
  void recycle();
  void moveToProcesses(bool Required);
  void handOver();
  void placeOnThread(bool MayMove);
  bool callsThroughPointer(const Request &Asked) const;
  Finding diagnose(unsigned Index) const;
  Finding faultOf(unsigned Index) const;
  [[noreturn]] void conclude(const Finding &Found, Sequel Next);
  void reportStray(unsigned Index);

  const Gate *Entered = nullptr;
  unsigned Count = 0;
  u64 Base = 0; ///< What GS holds, or 0 if that is not known.

  // Offsets in Stream.
  u64 Written = 0;
  u64 LeaderRead = 0;
  u64 FollowersRead = 0;
  u64 FeedAt = 0;
  u64 RecycleAt = 0;

  /// The followers have not begun, so they can still go to processes.
  bool Movable = false;
  bool Recalled = false;
  bool Unanswered = false; ///< The leader waits with a request.
  bool Met = false;        ///< So do the followers.
  /// Reading the clock is too slow to do in every short gate.
  bool Timed = false;
  u64 Calls = 0;
  u64 Meetings = 0;
  u64 LeaderTicks = 0;
  u64 StretchStart = 0;

  Variant Members[MaxVariants];

  /// A stream this long holds back followers that may yet go to processes.
  static constexpr u64 LongStream = u64{256} << 10;
  static constexpr u64 LongestAnswer =
      MaxFetchLines * 2 * sizeof(LineRecord) + 2 * MaxRecordSize;
  alignas(64) u8 Stream[LongStream + LongestAnswer];
};

/// Decides whether `auto` has a processor to spare. Call once.
void surveyProcessors();

} // namespace mvx

#endif
