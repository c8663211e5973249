// Acts on the roles and the Sent parameters of the call-out table.

#include "runtime/host/HostCalls.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Gates.h"
#include "runtime/host/Guards.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Marks.h"
#include "runtime/host/Modules.h"
#include "runtime/host/MovedMarks.h"
#include "runtime/host/Provenance.h"
#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Format.h"

#include <climits>
#include <cstring>
#include <sys/mman.h>
#include <sys/socket.h>

namespace mvx {
namespace {

/// Looks for code pointers and poison in what one call sends. Where the kernel
/// would answer a bad pointer with EFAULT, this must not fault either.
class LeakCheck {
public:
  LeakCheck(u16 Row, Caller By) : Row(Row), By(By) {}

  void parameter(unsigned Index, const u64 *Words, u64 Count) const {
    const Parameter &Sent = callOut(Row).Parameters[Index];
    u64 Address = Words[Index];
    switch (Sent.How) {
    case Parameter::In:
      return bytes({Address, Sent.Size.of(Words)});
    case Parameter::String:
      return string(Address);
    case Parameter::Format:
      string(Address);
      if (Address != 0)
        visitFormatStrings(
            toPointer<char>(Address), Words, Index + 1, Count,
            [&](u64 Word, u64 Most) { string(Words[Word], Most); });
      return;
    case Parameter::Vector:
      return vector(Address, Sent.Size.of(Words));
    case Parameter::Message:
      if (Range Parts; tryLoadPair(Address + offsetof(msghdr, msg_iov), Parts))
        vector(Parts.Begin, Parts.Size);
      return;
    default:
      return;
    }
  }

private:
  static bool tryLoadPair(u64 Address, Range &Pair) {
    return tryLoad(Address, Pair.Begin) &&
           tryLoad(Address + WordSize, Pair.Size);
  }

  /// Reads no page but those of the mark's own bytes.
  static bool counts(const Mark &Found) {
    u64 Skipped =
        std::min(Found.Address % WordSize, WordSize - CodePointerBytes);
    u64 Word = 0;
    return tryLoad(Found.Address - Skipped, Word) &&
           !Found.given(Word >> 8 * Skipped).empty();
  }

  /// Bit N: byte N of \p Found may not be sent.
  unsigned forbiddenBytes(const Mark &Found) const {
    // A pointer's low byte tells nothing about where code is. And one message
    // in 256 that ends on a stale pointer's low byte leaves it as it was.
    constexpr unsigned TellingBytes = (1 << CodePointerBytes) - 2;
    bool Forbidden = By == Caller::Host ? Found.Kind == MarkKind::Committed
                                        : Found.vouched();
    return Found.SecretBytes | (Forbidden ? TellingBytes : 0);
  }

  void bytes(Range Sent) const {
    if (By == Caller::Compartment)
      if (std::optional<u64> Poisoned = firstPoisoned(Sent))
        reportPoisonedSend(*Poisoned, Row);
    if (!mayHaveMarks(Sent))
      return;
    eachMark(Sent, [&](const Mark &Found) {
      for (unsigned Bits = forbiddenBytes(Found); Bits != 0; Bits &= Bits - 1)
        if (Sent.contains(Found.Address + std::countr_zero(Bits)) &&
            counts(Found))
          return reportLeak(Found.Address, Row);
    });
  }

  void string(u64 Address, u64 Most = AddressLimit) const {
    if (Address != 0)
      bytes({Address,
             strnlen(toPointer<char>(Address), std::min(Most, AddressLimit))});
  }

  void vector(u64 Address, u64 Count) const {
    Range Part;
    for (u64 I = 0; Count <= IOV_MAX && I < Count &&
                    tryLoadPair(Address + I * sizeof(iovec), Part);
         ++I)
      bytes(Part);
  }

  u16 Row;
  Caller By;
};

} // namespace

MVX_STATE static std::atomic<bool> MappedSharedMemory;

bool hasMappedSharedMemory() {
  return MappedSharedMemory.load(std::memory_order_relaxed);
}

constexpr u16 RemapRow = rowNamed("mremap");

MVX_STATE static std::atomic<bool> MappedFiles;

bool hasMappedFiles() { return MappedFiles.load(std::memory_order_relaxed); }

static bool isBlock(u64 Result) {
  return Result != 0 && Result != toAddress(MAP_FAILED);
}

/// At least what a reallocation keeps, and all of it readable afterwards. The
/// end of a mapping that has grown may have no pages.
static u64 keptSize(u16 Row, const u64 *Words) {
  u64 NewSize = callOut(Row).blockSize(Words);
  return Row == RemapRow ? std::min(Words[1], NewSize) : NewSize;
}

static Range sortedArray(const u64 *Words) {
  return {Words[0], Words[1] * Words[2]};
}

constexpr u16 SigAction = rowNamed("sigaction");

u64 beforeHostCall(u16 Row, const u64 *Words, u64 Count, Caller By) {
  const CallOut &Called = callOut(Row);
  if (By == Caller::Compartment ||
      (RaisedAlerts.load(std::memory_order_relaxed) & alert::Secret))
    for (unsigned I = 0; I < MaxParameters && I < Count; ++I)
      if (Called.Parameters[I].Sent)
        LeakCheck(Row, By).parameter(I, Words, Count);

  switch (Called.Does) {
  case Role::Reallocates:
    return Words[0] ? saveMarksOfBlock({Words[0], keptSize(Row, Words)}) : 0;
  case Role::Copies:
    copyMarks(Words[0], {Words[1], Words[2]});
    return 0;
  case Role::Sorts:
    return saveMarksOfElements(sortedArray(Words), Words[2]);
  case Role::SetsHandler:
    // The kernel would call it without a check.
    if (u64 Handler = 0; Row == SigAction && tryLoad(Words[1], Handler) &&
                         markOf(Words[1], Handler).Kind == MarkKind::Tainted &&
                         isCode(Handler))
      reportTaintedCall(Words[1], 0);
    return suspendFaultHandler(static_cast<int>(Words[0]));
  case Role::Reincarnates: {
    KeepErrno Errno;
    retireHelpers();
    return 0;
  }
  default:
    return 0;
  }
}

void afterHostCall(u16 Row, const u64 *Words, u64 Result, u64 Token) {
  const CallOut &Called = callOut(Row);
  for (unsigned I = 0; I < MaxParameters; ++I)
    if (Called.Parameters[I].How == Parameter::Slot && Words[I] != 0 &&
        static_cast<int>(Result) == 0)
      vouchSlot(Words[I]);
  switch (Called.Does) {
  case Role::Attaches:
    return MappedSharedMemory.store(true, std::memory_order_relaxed);
  case Role::Maps:
    if ((Words[3] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED)
      MappedFiles.store(true, std::memory_order_relaxed);
    if (Words[3] & MAP_SHARED)
      MappedSharedMemory.store(true, std::memory_order_relaxed);
    if (isBlock(Result))
      forgetGuards({Result, alignUp(Called.blockSize(Words), PageSize)});
    [[fallthrough]];
  case Role::Allocates:
    if (isBlock(Result))
      clearMarks({Result, Called.blockSize(Words)});
    return;
  case Role::AllocatesInto:
    if (static_cast<int>(Result) == 0)
      clearMarks({*toPointer<u64>(Words[0]), Called.blockSize(Words)});
    return;
  case Role::Reallocates:
    if (Row == RemapRow && isBlock(Result) && Result != Words[0]) {
      forgetGuards({Words[0], Words[1]});
      forgetGuards({Result, Called.blockSize(Words)});
    }
    return restoreMarksOfBlock(Token,
                               isBlock(Result) && Result != Words[0]
                                   ? Range{Result, Called.blockSize(Words)}
                                   : Range{});
  case Role::Sorts:
    return restoreMarksOfElements(Token, sortedArray(Words), Words[2]);
  case Role::LoadsCode:
    return refreshModules();
  case Role::SetsHandler:
    if (Token)
      resumeFaultHandler(static_cast<int>(Words[0]));
    return;
  default:
    return;
  }
}

} // namespace mvx
