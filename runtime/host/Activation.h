// One running gate: the in-process monitor that answers its leader. The state
// belongs to the call and not to a thread, because gates nest through
// call-outs, signal handlers and coroutines.

#ifndef MVX_RUNTIME_HOST_ACTIVATION_H
#define MVX_RUNTIME_HOST_ACTIVATION_H

#include "runtime/host/Commit.h"
#include "runtime/host/Invoke.h"
#include "runtime/host/Outputs.h"
#include "runtime/host/PointerLists.h"
#include "runtime/host/Statistics.h"

namespace mvx {

class Activation {
public:
  Activation();

  void bind(const Module &Described) { Variants.bind(Described); }

  /// Replaces \p Words by the result, or returns an exception to throw on.
  u64 run(const Gate &Entered, u64 *Words, PointerList Slots, u64 GateFrame);

  /// The program has jumped out of the gate.
  void abandon();

  /// Lets the gate go on without the helper processes, if it waits for an
  /// opaque call-out.
  void recallFollowers();

  bool ownsSegment(u64 Base) const { return Variants.ownsSegment(Base); }
  const Gate &gate() const { return Variants.gate(); }

  Statistics Counted;

private:
  void begin(const Gate &Entered);
  void end();
  u64 serve(const Request *Pending, u64 *Words);
  [[gnu::noinline]] u64 serveAndSurvive(u64 *Words);
  void recover(u64 *Words);
  void serveLines(u64 Line, u32 Count, RequestKind Kind);
  bool servePoison(u64 Line, bool Always);
  void serveTick();
  void serveOutput(u64 Line, u32 Index);
  void commit(const Request &Asked);
  /// For the code pointers that code built without the flag has stored.
  void vouchForHost(ListWalk Walk) const;
  void walkPointerList(ListWalk Walk) const;
  ResultRecord &beginResult(u64 WordCount);
  ThreadState threadState() const;

  // CallOut.cpp
  /// Returns whether to invoke the call.
  bool prepareCall(const Request &Asked);
  void checkSentLocals(const Request &Asked);
  void prepareAccess(u64 CodeWords);
  void agreeOnInputs(const Request &Asked);
  void finishCall(Outcome How);
  u64 vouchedResults() const;

  // Forward.cpp
  bool prepareForward(const Request &Asked);
  void finishForward(ResultRecord &Result);
  bool admitRelease(u64 Address, ObjectKind From);
  void checkRange(Range Bytes);

  /// The call-out that is being made.
  struct Current {
    const Site *Shape;
    RequestKind Kind;
    u16 Row;
    int SavedErrno;
    u64 HookToken;
    Range Rekeyed;
    Mark Accessed; ///< For an atomic access: the mark that was there.
    u64 Arguments[MaxParameters];
  };

  PointerList List = nullptr;
  const u64 *GateWords = nullptr;
  HostStack Stack;
  Range DataStack;
  u64 DeepestCommit = 0; ///< Of the data stack.
  u64 FirstTickNs = 0;   ///< Of the thread's processor time.
  Current Call{};
  Invocation Invoked;
  Blocks Heap;
  Outputs Results;
  Commit Committer{Variants, Stack};
  Team Variants;
};

} // namespace mvx

#endif
