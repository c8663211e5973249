// What runs in a follower process: it receives a variant, seals itself, and
// then carries the variant along the stream.

#include "monitor/Follower.h"

#include "monitor/Detach.h"
#include "monitor/Seal.h"
#include "runtime/protocol/Carrier.h"

#include <sys/ptrace.h>

namespace mvx {
namespace {

/// What FS points to, since the monitor has no variables.
struct ThreadBlock {
  u64 SlotsTaken = 0;
  u64 Unused[4] = {};
  u64 StackGuard = 0; ///< The compiler's builtins in an image read it.
};

struct WindowOwner {
  static void claimed(u64 /*Chunk*/) {}
  static void released(u64 /*Chunk*/) {}
  [[noreturn]] static void outOfMemory() { exitProcess(FollowerOutOfMemory); }

  static u64 nextSlot() {
    u64 Slot = 1;
    asm volatile("xaddq %0, %%fs:0" : "+r"(Slot) : : "cc");
    return Slot;
  }
};

class Follower {
public:
  explicit Follower(Channel &Own)
      : Own(Own), Host(Endpoint::ofFollower(Own, Own.Plan.MaySpin)) {}

  Refusal load() {
    const FollowerPlan Plan = Own.Plan;
    u64 Code = alignDown(Plan.Image.Begin, PageSize);
    u64 CodeSize = alignUp(Plan.Image.end(), PageSize) - Code;
    for (Range Wanted :
         {Range{Code, CodeSize}, Range{Plan.StackBottom, VariantStackSize}})
      if (i64 Result = mapZeroes(Wanted.Begin, Wanted.Size); Result < 0)
        return Refusal::of(StartStep::Map, Result);

    Variant.open(Plan.Image, Plan.StackBottom);
    Variant.restart();
    receive(toPointer<u8>(Plan.Image.Begin), Plan.Image.Size);
    receive(reinterpret_cast<u8 *>(Variant.tables()), Plan.TablesSize);
    receive(toPointer<u8>(Variant.stack().end() - Plan.StateSize),
            Plan.StateSize);
    Variant.control().Next = Variant.control().End = Records;
    return Refusal::of(StartStep::Map, systemCall(SYS_mprotect, Code, CodeSize,
                                                  PROT_READ | PROT_EXEC));
  }

  [[noreturn]] void run() {
    setSegmentBase(Variant.base());
    for (;;) {
      if (Variant.resume() == Yield::Starved)
        refill();
      else
        ask(Variant.control().Pending);
    }
  }

private:
  template <typename Condition> void wait(Need Wanted, Condition Ready) {
    if (Host.spin(Ready))
      return;
    while (!Ready())
      Host.sleep(Wanted, Ready, nullptr);
  }

  /// The variant stays as it is until the monitor ends the process.
  [[noreturn]] static void rest() {
    std::atomic<u32> Never = 0;
    for (;;)
      sleepOn<u32>(Never, 0, nullptr);
  }

  void receive(u8 *To, u64 Size) {
    for (u64 Done = 0; Done < Size;) {
      wait(NeedsBytes, [&] { return Host.canReceive(); });
      Done += Host.receiveSome(To + Done, Size - Done);
    }
  }

  void send(const void *From, u64 Size) {
    for (u64 Done = 0; Done < Size;) {
      if (!Host.canSend()) {
        Host.flush();
        wait(NeedsRoom, [&] { return Host.canSend(); });
      }
      Done += Host.sendSome(static_cast<const u8 *>(From) + Done, Size - Done);
    }
  }

  void refill() {
    Control &Block = Variant.control();
    // Less than a record is left, and it moves towards the front.
    u8 *End = Records;
    for (const u8 *Unread = Block.Next; Unread != Block.End; ++Unread)
      *End++ = *Unread;
    Block.Next = Records;
    Block.End = End;

    wait(NeedsBytes, [&] {
      return Host.canReceive() || Own.Recalled.load(std::memory_order_acquire);
    });
    if (!Host.canReceive())
      surrender();
    Block.End += Host.receiveSome(End, Records + sizeof(Records) - End);
  }

  [[noreturn]] void surrender() {
    Range State = Variant.savedState();
    send(&State.Size, sizeof(State.Size));
    send(toPointer<u8>(State.Begin), State.Size);
    Host.flush();
    rest();
  }

  void ask(const Request &Asked) {
    Own.Trace = Variant.backtrace();
    send(&Asked, RequestHeadSize + Asked.InputCount * sizeof(Input));
    send(Asked.Words, usedWords(Asked) * WordSize);
    if (Asked.Diverged || Asked.Kind == RequestKind::Fault) {
      Host.flush();
      rest();
    }
    if (Asked.Kind == RequestKind::Check)
      showInputs(Asked);
    if (commits(Asked.Kind))
      showLines(Asked.WrittenCount);
    Host.flush();
    if (Asked.Kind == RequestKind::Return)
      Variant.trim();
  }

  void showInputs(const Request &Asked) {
    for (unsigned I = 0; I < Asked.InputCount; ++I) {
      Range Bytes = Asked.Inputs[I].Bytes;
      send(Variant.window(Bytes.Begin), Bytes.Size);
    }
  }

  void showLines(u64 Count) {
    // The host compares one batch while the next is being copied.
    constexpr u64 BatchLines = 32;
    for (u64 I = 0; I < Count; ++I) {
      const WrittenLine &Line = Variant.written(I);
      send(&Line, sizeof(Line));
      if (Line.Address)
        send(Variant.window(Line.Address), LineSize);
      if (I % BatchLines == BatchLines - 1)
        Host.offer();
    }
  }

  Channel &Own;
  Endpoint Host;
  Carrier<WindowOwner> Variant;
  /// Small enough to stay in the first-level cache.
  alignas(64) u8 Records[4 * MaxRecordSize];
};

} // namespace

void runFollower(const MonitorRegion &Region, Channel &Own, i64 MonitorPid) {
  auto Require = [&](Refusal Refused) {
    if (!Refused)
      return;
    Own.Refused = Refused;
    exitProcess(FollowerRefused);
  };
  Require(detachFromMonitor(Region, Own, MonitorPid));
  // Attaching from the monitor's side would be denied after setuid.
  Require(
      Refusal::of(StartStep::Trace, systemCall(SYS_ptrace, PTRACE_TRACEME)));
  ThreadBlock Thread;
  asm volatile("wrfsbase %0" : : "r"(&Thread) : "memory");
  Follower Self(Own);
  Require(Self.load());
  Require(seal());
  __builtin_debugtrap();
  Self.run();
}

void traceFault(Channel &Own, u64 Place, u64 Frame) {
  auto Read = [](u64 Address) { return *toPointer<u64>(Address); };
  Range Image = Own.Plan.Image;
  Range Stack{Own.Plan.StackBottom, VariantStackSize};
  // After a jump out of the image, the callers are still worth showing.
  if (!Image.contains(Place) && Stack.contains({Frame, 2 * WordSize})) {
    Place = Read(Frame + WordSize) - 1;
    Frame = Read(Frame);
  }
  Own.Trace = walkFrames(Image, Stack, Place, Frame, Read);
  asm volatile("ud2" : : : "memory");
  __builtin_unreachable();
}

} // namespace mvx
