// The host's side of a call-out: what must be agreed before it runs, and what
// the variants learn afterwards.

#include "runtime/host/Activation.h"
#include "runtime/host/CodeWords.h"
#include "runtime/host/Gates.h"
#include "runtime/host/HostCalls.h"
#include "runtime/host/PointerLists.h"

namespace mvx {

static bool isAccess(const Site &Shape) { return Shape.AccessSize != 0; }

static bool sendsArguments(const CallOut &Row) {
  return std::ranges::any_of(Row.Parameters, [](const Parameter &Each) {
    return Each.Sent && Each.How == Parameter::Format;
  });
}

/// Has the call read the leader's copy, once the others' are known to be equal.
void Activation::agreeOnInputs(const Request &Asked) {
  for (Variant &Each : Variants.followers())
    if (!std::ranges::equal(
            std::span(Asked.Inputs, Asked.InputCount),
            std::span(Each.asked().Inputs, Each.asked().InputCount)))
      Variants.report({Divergence::ArgumentMismatch});

  for (auto [Bytes, Word] : std::span(Asked.Inputs, Asked.InputCount)) {
    const u8 *Agreed = Variants.leader().window(Bytes.Begin);
    for (Variant &Each : Variants.followers())
      for (u64 Done = 0; Done < Bytes.Size; Done += PageSize) {
        Range Piece{Bytes.Begin + Done, std::min(Bytes.Size - Done, PageSize)};
        const u8 *Shown = Each.shownBytes(Piece);
        if (memcmp(Agreed + Done, Shown, Piece.Size) == 0)
          continue;
        u64 At = std::mismatch(Shown, Shown + Piece.Size, Agreed + Done).first -
                 Shown;
        bool IsPoison = (Shown[At] ^ Agreed[Done + At]) ==
                        PoisonKeys[&Each - Variants.followers().data() + 1];
        Finding Found{IsPoison ? Divergence::OutOfBoundsRead
                               : Divergence::CodePointerLeak,
                      Piece.Begin + At};
        Variants.report(IsPoison ? Variants.blamePoison(Found, /*Wrote=*/false)
                                 : Found);
      }
    Invoked.Words[Word] = toAddress(Agreed);
  }
}

/// The host's copy of the data stack has no guards for beforeHostCall to find.
void Activation::checkSentLocals(const Request &Asked) {
  for (u64 I = 0; I < std::min<u64>(Asked.Count, MaxParameters); ++I) {
    const Parameter &Each = callOut(Asked.Row).Parameters[I];
    u64 Begin = Asked.Words[I];
    if (!Each.Sent || !DataStack.contains(Begin))
      continue;
    // A guard is 0 in the host, so a string that overruns ends in it.
    u64 Size =
        Each.How == Parameter::In ? Each.Size.of(Asked.Words)
        : Each.How == Parameter::String
            ? strnlen(toPointer<char>(Begin), DataStack.end() - Begin) + 1
            : 0;
    if (std::optional<Finding> Found = Variants.findLocalGuard({Begin, Size}))
      Variants.report(*Found);
  }
}

void Activation::prepareAccess(u64 CodeWords) {
  const Site &Shape = *Call.Shape;
  Range Bytes{Invoked.Words[0], Shape.AccessSize};
  Call.Accessed = markNear(Bytes.Begin);
  if (Shape.Kind == SiteKind::Load) {
    Committer.admitRead(Bytes);
    return;
  }
  u64 Value =
      Shape.Words.ArgumentWords - alignUp(Bytes.Size, WordSize) / WordSize;
  Committer.admitWrite(Bytes, reinterpret_cast<u8 *>(Invoked.Words + Value),
                       CodeWords >> Value);
}

bool Activation::prepareCall(const Request &Asked) {
  ++Counted.CallOuts;
  const Site &Shape = gate().Parent->Sites[Asked.Site];
  const CallOut &Row = callOut(Asked.Row);
  Call.Shape = &Shape;
  Call.Kind = Asked.Kind;
  Call.Row = Asked.Row;
  Invoked.Thunk = Row.Does == Role::SetsJump ? nullptr : Shape.Thunk;
  Invoked.Target = Asked.Address;
  Invoked.JumpToken = Asked.JumpToken;
  copyWords(Invoked.Words, Asked.Words, Asked.Count);
  std::copy_n(Asked.Words, MaxParameters, Call.Arguments);

  bool Runs = true;
  if (Asked.Kind == RequestKind::Forward) {
    Runs = prepareForward(Asked);
  } else {
    Variants.meet();
    if (Shape.Kind == SiteKind::IndirectCall && isCode(Asked.Address) &&
        !isFunctionEntry(Asked.Address))
      Variants.report({Divergence::CodePointerMismatch});
    auto [CodeWords, AnyEncoded] = Variants.agreeOnWords(
        Shape.Words.PointerArguments, Divergence::ArgumentMismatch);
    if (AnyEncoded && (Row.Class == CallClass::Checked || sendsArguments(Row)))
      Variants.report({Divergence::CodePointerLeak});
    if (Asked.Kind == RequestKind::Check) {
      agreeOnInputs(Asked);
    } else {
      commit(Asked);
      if (isAccess(Shape))
        prepareAccess(CodeWords);
    }
    Results.redirect(Row, Invoked.Words, Asked.Count, Heap);
  }

  if (Asked.Kind == RequestKind::Call) {
    checkSentLocals(Asked);
    Invoked.Running = true; // A hook may recall the followers.
    Call.HookToken = beforeHostCall(Asked.Row, Asked.Words, Asked.Count,
                                    Caller::Compartment);
  } else {
    // Without a commit, errno is in the variants' hands.
    Call.SavedErrno = std::exchange(errno, 0);
  }
  return Runs;
}

u64 Activation::vouchedResults() const {
  const Site &Shape = *Call.Shape;
  if (!isAccess(Shape))
    return vouchedWords(Invoked.Words, Shape.Words.ResultWords,
                        Shape.Words.PointerResults);
  // What an atomic access reads is a code pointer only by its mark.
  u64 Vouched = 0;
  for (u64 I = 0; I < Shape.AccessSize / WordSize; ++I) {
    u64 Address = Call.Arguments[0] + I * WordSize;
    if (markOf(Address, Invoked.Words[I]).vouched() ||
        (Call.Accessed.Address == Address &&
         Call.Accessed.given(Invoked.Words[I]).vouched()))
      Vouched |= u64{1} << I;
  }
  return Vouched;
}

void Activation::finishCall(Outcome How) {
  constexpr u64 JumpWords = 2;
  u64 &Returned = Invoked.Words[0];
  Variants.resumeAfterCallOut();
  ResultRecord &Result = beginResult(
      How == Outcome::Returned ? Call.Shape->Words.ResultWords : JumpWords);
  Result.How = How;

  if (Call.Kind == RequestKind::Call) {
    if (How == Outcome::Returned)
      afterHostCall(Call.Row, Call.Arguments, Returned, Call.HookToken);
    Result.Thread = threadState(); // The call may have mapped something.
    if (callOut(Call.Row).Does == Role::WritesInput)
      walkPointerList({.Blamed = &gate()});
    else if (!isAccess(*Call.Shape))
      vouchForHost({.SparesReplaced = true});
    if (ListWalk Walk{}; Call.Shape->Filled)
      Call.Shape->Filled(&Walk, Variants.leader().control().Pending.Words);
  } else {
    Result.Errno = std::exchange(errno, Call.SavedErrno);
    // An exception object lies in memory that the windows may hold already.
    Result.CommitNext =
        How != Outcome::Returned || Heap.holdsTooMuch(Variants.Undoable);
    if (How == Outcome::Jumped)
      fatal("a longjmp out of a signal handler interrupted '%s' and went to a "
            "setjmp in the same gate; call setjmp outside the gate",
            RowNames[Call.Row].data());
  }

  if (How == Outcome::Returned) {
    if (Call.Kind != RequestKind::Forward) {
      Results.collect(Returned, Result, Heap);
      if (Result.Changed.Size != 0)
        Committer.admitInput(Result.Changed);
    } else {
      finishForward(Result);
    }
    Result.CodeWords = vouchedResults();
  }
  copyWords(payloadOf<u64>(Result), Invoked.Words, Result.WordCount);
  if (Call.Kind != RequestKind::Forward)
    Variants.leaveMeeting();
}

} // namespace mvx
