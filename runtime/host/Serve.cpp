// Answers the leader's requests for memory, and for more time.

#include "runtime/host/Activation.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Options.h"

#include <ctime>

namespace mvx {

bool Activation::servePoison(u64 Line, bool Always) {
  auto &Served = Variants.next<PoisonRecord>();
  bool Any = poisonOfLine(Line, Served.Bits);
  if (!Any && !Always)
    return false;
  if (!Any)
    std::ranges::fill(Served.Bits, 0);
  Variants.append<PoisonRecord>(RecordKind::Poison).Address = Line;
  return true;
}

void Activation::serveLines(u64 Line, u32 Count, RequestKind Kind) {
  bool Blank = Kind == RequestKind::Blank;
  // This way needs no fault handler, which the thread may have blocked.
  if (u64 Word = 0; Kind == RequestKind::Try && !Stack.isHandlerFrame(Line) &&
                    !tryLoad(Line, Word)) {
    Variants.append<AddressRecord>(RecordKind::Absent).Address = Line;
    return;
  }
  Counted.Lines += Count;
  for (u64 First = Line; Count != 0; --Count, Line += LineSize) {
    auto &Served = Variants.next<LineRecord>();
    Served.Address = Line;
    bool Fresh = Heap.isFresh(Line);
    // A blank line is only proved to be there, once for each page.
    bool Reads = !Fresh && (!Blank || Line == First || Line % PageSize == 0);
    if (Unservable.contains(Line) ||
        (isOwn(Line) && !Stack.isHandlerFrame(Line)) ||
        (Reads && !tryCopyLine(Served.Bytes, toPointer<void>(Line))))
        [[unlikely]] {
      Variants.append<AddressRecord>(RecordKind::Absent);
      return;
    }
    if (Fresh || Blank) {
      Variants.append<AddressRecord>(RecordKind::Zero);
    } else {
      Served.CodeCount = 0;
      if (mayHaveMarks({Line, LineSize})) {
        Mark Found[MaxLineMarks];
        for (unsigned I = marksOfLine(Line, Served.Bytes, Found); I-- != 0;)
          if (Found[I].vouched())
            payloadOf<i16>(Served)[Served.CodeCount++] =
                static_cast<i16>(Found[I].Address - Line);
      }
      Variants.append<LineRecord>(RecordKind::Line,
                                  Served.CodeCount * sizeof(i16));
    }
    Served.Poisoned = servePoison(Line, /*Always=*/false);
  }
}

void Activation::serveOutput(u64 Line, u32 Index) {
  auto &Served = Variants.append<LineRecord>(RecordKind::Line);
  Served.Address = Line;
  Served.CodeCount = 0;
  Results.read(Index, Line, Served.Bytes);
}

void Activation::serveTick() {
  if (gate().Recovers && !Variants.isAlone()) {
    timespec Time{};
    systemCall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &Time);
    u64 NowNs = Time.tv_sec * 1000000000 + Time.tv_nsec;
    // After a call-out, a coroutine may be on a younger thread.
    if (FirstTickNs == 0 || NowNs < FirstTickNs)
      FirstTickNs = NowNs;
    if ((NowNs - FirstTickNs) / 1000000 >= options().GateTimeoutMs)
      Variants.report({Divergence::Timeout});
  }
  Variants.append<Record>(RecordKind::Tick);
}

} // namespace mvx
