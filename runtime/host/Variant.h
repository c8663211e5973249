// The host's handle on one variant, wherever that runs.

#ifndef MVX_RUNTIME_HOST_VARIANT_H
#define MVX_RUNTIME_HOST_VARIANT_H

#include "runtime/host/Fatal.h"
#include "runtime/host/ProcessFollower.h"
#include "runtime/protocol/Carrier.h"
#include "runtime/protocol/Module.h"

namespace mvx {

struct HostOwner {
  static void claimed(u64 Chunk);
  static void released(u64 Chunk);
  static u64 nextSlot();
  [[noreturn]] static void outOfMemory() { fatalOutOfMemory(); }
};

class Variant {
public:
  /// Gives it the image and the tables of a module, in place of any others.
  void bind(const Module &Described, unsigned Index);

  /// Makes it wait for a gate, after it was interrupted at an unknown point.
  void reset();

  /// For the rest of the gate. Returns false if processes cannot be had.
  bool moveToProcess(bool Required);

  /// Brings it back from its process, while it waits for an opaque call-out.
  void recall();
  /// Sends it to a new process, from where recall() left it.
  void resumeInProcess();

  void endGate();

  /// Runs it over some records. Returns false if it stopped with a request.
  /// \p Base is what GS holds, or 0 if that is not known.
  [[gnu::always_inline]] bool feed(const u8 *Begin, const u8 *End, u64 &Base) {
    if (InProcess)
      return Process.feed(Begin, End - Begin);
    Control &Block = Local.control();
    Block.Next = Begin;
    Block.End = End;
    if (Base != Local.base())
      setSegmentBase(Local.base());
    Yield Why = Local.resume();
    Base = Local.base();
    return Why == Yield::Starved;
  }

  /// The request that it stopped with, or will reach with what it was fed.
  const Request &await() {
    Asked = InProcess ? &Process.await() : &Local.control().Pending;
    return *Asked;
  }
  const Request &asked() const { return *Asked; }

  // What the request shows, in order. Each result lasts until the next call.
  const u8 *shownBytes(Range Bytes) {
    return InProcess ? Process.take(Bytes.Size) : Local.window(Bytes.Begin);
  }
  WrittenLine shownWrite(u64 Index) {
    return InProcess
               ? loadUnaligned<WrittenLine>(Process.take(sizeof(WrittenLine)))
               : Local.written(Index);
  }

  Backtrace backtrace() {
    return InProcess ? Process.backtrace() : Local.backtrace();
  }

  bool inProcess() const { return InProcess; }
  const Carrier<HostOwner> &local() const { return Local; }

private:
  Launch launch(Range State) const;

  Carrier<HostOwner> Local;
  const Request *Asked = nullptr;
  u64 TablesSize = 0;
  bool InProcess = false;
  ProcessFollower Process;
};

} // namespace mvx

#endif
