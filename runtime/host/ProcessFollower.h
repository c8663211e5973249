// A follower that runs in a confined process of its own. One thread uses it at
// a time. A follower or monitor that is dead, stopped or stuck is fatal.

#ifndef MVX_RUNTIME_HOST_PROCESSFOLLOWER_H
#define MVX_RUNTIME_HOST_PROCESSFOLLOWER_H

#include "runtime/protocol/MonitorRegion.h"

#include <csignal>

namespace mvx {

struct Launch {
  Range Image;     ///< Mapped at the same address in the process.
  u64 StackBottom; ///< Likewise, for VariantStackSize bytes.
  Range Tables;    ///< Where the host has the bytes for Carrier::tables().
  /// Carrier::savedState() to go on from; empty to wait for a gate.
  Range State;
};

class ProcessFollower {
public:
  /// Starts the monitor too, if need be. Where processes cannot be had, it is
  /// fatal if \p Required, and returns false otherwise, quickly from then on.
  /// The follower is engaged afterwards.
  bool start(const Launch &What, bool Required);

  /// Takes a started follower into use. Returns false if there is none: never
  /// started, ended, retired with its monitor, or left behind by a fork.
  bool engage();
  void disengage();

  /// Sends bytes of the stream, waiting for room. Returns false, early, if the
  /// follower has a request to show instead of reading on.
  bool feed(const u8 *Bytes, u64 Size);

  /// Waits for the follower's next request. A fault in the process is a request
  /// of kind Fault. Valid until the next call.
  const Request &await();

  /// The next bytes that the request shows: those of each input, then for a
  /// commit each WrittenLine, followed by its line unless it is dead. \p Size
  /// is at most PageSize. Valid until the next call.
  const u8 *take(u64 Size);

  /// Of the last request.
  Backtrace backtrace();

  /// While the follower waits for an opaque call-out: copies its saved state
  /// to the same addresses in the host, and ends the process.
  void recall();

  /// Needs no engagement, and does nothing if there is no follower.
  void end();

private:
  Refusal launch(const Launch &What);
  Channel &channel() const;
  bool halted() const;
  void requireProcess() const;
  bool send(const u8 *Bytes, u64 Size);
  bool receive(void *To, u64 Size);
  bool receiveRequest();
  template <typename Condition> void wait(Need Wanted, Condition Ready);

  u32 Generation = 0; ///< Of its monitor; 0 if there is no follower.
  u32 Slot = 0;
  bool Engaged = false;
  u64 LastMetMs = 0; ///< When the leader last had no lead.
  Range Image;
  Range Stack;
  Endpoint Link;
  // Copies, which the follower cannot change while the host reads them.
  Request Asked{};
  alignas(WordSize) u8 Shown[PageSize] = {};
};

/// For the SIGBUS handler. Fatal if the signal says that the monitor has died.
/// Returns true if it is from a retired monitor and must be dropped, and false
/// if it is not about a monitor.
bool monitorEnded(const siginfo_t &Info);

/// False if none was ever started, and in the child of a vfork.
bool ownsMonitor();

/// Ends the monitor and its followers unless one is engaged. Does nothing in
/// the child of a vfork.
void retireMonitor();

/// In the child of a fork, which has no monitor until it needs one.
void forgetMonitor();

} // namespace mvx

#endif
