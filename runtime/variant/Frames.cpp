// The guards and keys of live frames. Compiled code sets and checks them. The
// host's copy of the data stack has none, so a commit takes them out and a
// fetch puts them back.

#include "runtime/variant/Stream.h"

#include <utility>

extern "C" [[gnu::visibility("hidden")]] void __mvx_start();

namespace mvx {

void applyKey(u8 *Bytes, u64 Size, u64 Key) {
  u64 At = 0;
  for (; At + WordSize <= Size; At += WordSize)
    storeUnaligned(Bytes + At, loadUnaligned<u64>(Bytes + At) ^ Key);
  for (; At < Size; ++At)
    Bytes[At] ^= Key;
}

/// Calls \p Visit(object, its address, bytes, key number) for each guard and
/// private local of \p Frame.
template <typename Visitor>
static void eachPart(const FrameRecord &Frame, Visitor Visit) {
  for (const FrameObject *Each = Frame.Objects; Each->Size != 0; ++Each) {
    Range Bytes{Frame.Bottom + Each->Offset, Each->Size};
    Visit(*Each, Bytes.Begin, Range{Bytes.end(), LocalGuardSize}, 0);
    Visit(*Each, Bytes.Begin,
          Range{Bytes.Begin - LocalGuardSize, LocalGuardSize}, 0);
    if (Each->Key != 0)
      Visit(*Each, Bytes.Begin, Bytes, Each->Key);
  }
}

/// Returns only in a leader that the host lets go on.
static void checkGuard(const FrameObject &Object, u64 Start, Range Guard) {
  for (u64 At = Guard.Begin; At < Guard.end(); ++At) {
    if (*window(At) == static_cast<u8>(keyWord(0)))
      continue;
    Request &Pending = control().Pending;
    RequestKind Kind = std::exchange(Pending.Kind, RequestKind::Fault);
    u32 Count =
        std::exchange(Pending.Count, static_cast<u32>(FaultKind::Guard));
    u32 Site = std::exchange(Pending.Site,
                             toAddress(&Object) - toAddress(&__mvx_start));
    u64 Address = std::exchange(Pending.Address, At - Start);
    yield(Yield::Asking);
    Pending.Kind = Kind;
    Pending.Count = Count;
    Pending.Site = Site;
    Pending.Address = Address;
    return;
  }
}

void encodeFrames(u64 Line) {
  for (const FrameRecord *Frame = segment().Frames;
       Frame && Frame->Bottom < Line + LineSize; Frame = Frame->Caller)
    eachPart(*Frame, [&](const FrameObject &, u64, Range Bytes, u32 Key) {
      Range Part = Bytes.clippedTo({Line, LineSize});
      applyKey(window(Part.Begin), Part.Size, keyWord(Key));
    });
}

void decodeFrames(u64 Highest) {
  for (const FrameRecord *Frame = segment().Frames;
       Frame && Frame->Bottom < Highest + LineSize; Frame = Frame->Caller)
    eachPart(*Frame,
             [](const FrameObject &Object, u64 Start, Range Bytes, u32 Key) {
               for (u64 Line = alignDown(Bytes.Begin, LineSize);
                    Line < Bytes.end(); Line += LineSize) {
                 if (!isWritten(Line))
                   continue;
                 Range Part = Bytes.clippedTo({Line, LineSize});
                 if (Key == 0)
                   checkGuard(Object, Start, Part);
                 applyKey(window(Part.Begin), Part.Size, keyWord(Key));
               }
             });
}

/// The innermost frame is about to return, and one of its guards has changed.
extern "C" void __mvx_guard_written() {
  eachPart(*segment().Frames,
           [](const FrameObject &Object, u64 Start, Range Bytes, u32 Key) {
             if (Key == 0)
               checkGuard(Object, Start, Bytes);
           });
}

} // namespace mvx
