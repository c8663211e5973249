// Runs one variant as a coroutine and keeps its segment mapped. The host and
// the follower processes share this code, so it never calls libc.

#ifndef MVX_RUNTIME_PROTOCOL_CARRIER_H
#define MVX_RUNTIME_PROTOCOL_CARRIER_H

#include "runtime/protocol/Control.h"
#include "runtime/protocol/Segment.h"
#include "runtime/protocol/Syscall.h"

#include <cerrno>

namespace mvx {

inline u64 segmentBase() {
  u64 Base = 0;
  asm volatile("rdgsbase %0" : "=r"(Base));
  return Base;
}
inline void setSegmentBase(u64 Base) {
  asm volatile("wrgsbase %0" : : "r"(Base) : "memory");
}

/// Walks a chain of frame records that \p Read gives access to.
template <typename Reader>
Backtrace walkFrames(Range Image, Range Stack, u64 Place, u64 Frame,
                     Reader Read) {
  Backtrace Trace{};
  while (Trace.Depth < Backtrace::Capacity && Image.contains(Place)) {
    Trace.Places[Trace.Depth++] = static_cast<u32>(Place - Image.Begin);
    if (!Stack.contains({Frame, 2 * WordSize}))
      break;
    Place = Read(Frame + WordSize) - 1;
    Frame = Read(Frame);
  }
  return Trace;
}

/// \p Owner supplies:
///   static void claimed(u64 Chunk), released(u64 Chunk);
///   static u64 nextSlot();  a number that it has not given before
///   [[noreturn]] static void outOfMemory();
template <typename Owner> class Carrier {
public:
  /// \p StackBottom is the start of VariantStackSize mapped bytes. The caller
  /// fills tables() and then calls restart(), or copies a saved state in.
  void open(Range ImageBytes, u64 StackBottom) {
    Image = ImageBytes;
    Stack = {StackBottom, VariantStackSize};
    do
      Base = nextBase();
    while (!claim(Base));
    adopt();
  }

  void close() {
    releaseWindow();
    release(Base);
  }

  /// Makes the variant wait for a gate, whatever it was doing.
  void restart() {
    Control &Block = control();
    Block.Variant = {toAddress(&Block), 0, Image.Begin};
    Block.Next = Block.End = nullptr;
  }

  /// Runs the variant until it starves or asks. GS must hold base(), and does
  /// so afterwards.
  [[gnu::always_inline]] Yield resume() {
    Control &Block = control();
    for (;;) {
      Block.Base = Base;
      switchContext(Block.Carrier, Block.Variant);
      if (Block.Why != Yield::Mapping) [[likely]]
        return Block.Why;
      mapChunk(Block.WantedChunk);
    }
  }

  /// Call once a gate has returned and its lines were shown. Gates that
  /// repeat keep their pages; the rest goes back to the system.
  void trim() {
    constexpr u64 SparePages = 512;
    constexpr u64 MaxKeptPages = 8192;
    u64 Resident = segment().ResidentPages;
    if (Resident > SparePages &&
        (Resident > MaxKeptPages ||
         Resident - SparePages > segment().TouchedCount)) [[unlikely]]
      wipe();
  }

  /// Empties the window.
  [[gnu::noinline]] void wipe() {
    releaseWindow();
    systemCall(SYS_madvise, Base, offsetof(Segment, DataStackPointer),
               MADV_DONTNEED);
    Segment &Own = segment();
    Own.TouchedCount = Own.WrittenCount = Own.ResidentPages = 0;
    adopt();
  }

  u64 base() const { return Base; }
  Range image() const { return Image; }
  Range stack() const { return Stack; }
  Control &control() const {
    return *toPointer<Control>(Stack.end() - sizeof(Control));
  }
  Segment &segment() const { return *toPointer<Segment>(Base); }
  Tables *tables() const { return toPointer<Tables>(Base + sizeof(Segment)); }

  /// The variant's state while it waits for an opaque call-out.
  Range savedState() const {
    u64 Begin = control().Variant.StackPointer - RedZoneSize;
    return {Begin, Stack.end() - Begin};
  }

  /// The variant's copy of host memory; valid until it next runs.
  const u8 *window(u64 Address) const {
    return toPointer<u8>(Base + (Address ^ WindowFlip));
  }
  const WrittenLine &written(u64 Index) const {
    return toPointer<WrittenLine>(Base + WrittenOffset)[Index];
  }
  const u8 *original(u64 Index) const {
    return toPointer<u8>(Base + OriginalsOffset + Index * LineSize);
  }

  Backtrace backtrace() const {
    const Context &Saved = control().Variant;
    return walkFrames(Image, Stack, Saved.Resume, Saved.FramePointer,
                      [](u64 Address) { return *toPointer<u64>(Address); });
  }

private:
  static constexpr u64 RedZoneSize = 128;
  /// Left below the limit, for the variant's runtime and for signal handlers.
  static constexpr u64 StackReserve = ChunkSize / 2;

  /// Spreads bases evenly over 16 TiB, so that windows seldom meet.
  static u64 nextBase() {
    return (u64{1} << 40) +
           ((Owner::nextSlot() * 0x9e3779b97f4a7c15) >> 44) * ChunkSize;
  }

  /// Returns false if something else is there.
  static bool claim(u64 Chunk) {
    i64 Result = mapZeroes(Chunk, ChunkSize);
    if (Result == -EEXIST)
      return false;
    if (Result < 0)
      Owner::outOfMemory();
    Owner::claimed(Chunk);
    return true;
  }

  static void release(u64 Chunk) {
    Owner::released(Chunk);
    systemCall(SYS_munmap, Chunk, ChunkSize);
  }

  void adopt() {
    segment().Self = &control();
    segment().StackLimit = Stack.Begin + StackReserve;
  }

  /// Visits the offset of each mapped chunk but the first, until \p Visit
  /// returns false. Returns that offset, or 0.
  template <typename Visitor> u64 eachChunk(Visitor Visit) const {
    const u8 *Bits = segment().MappedChunks;
    for (u64 Group = 0; Group < GroupCount; ++Group) {
      if (!(UsedGroups[Group / 64] >> (Group % 64) & 1))
        continue;
      for (u64 I = Group * GroupSize; I < (Group + 1) * GroupSize; ++I)
        if ((Bits[I / 8] >> (I % 8) & 1) && !Visit(I * ChunkSize))
          return I * ChunkSize;
    }
    return 0;
  }

  void releaseWindow() {
    eachChunk([&](u64 Offset) {
      release(Base + Offset);
      return true;
    });
    for (u64 &Groups : UsedGroups)
      Groups = 0;
  }

  [[gnu::noinline]] void mapChunk(u64 Offset) {
    while (!claim(Base + Offset))
      while (!moveTo(nextBase())) {
      }
    u64 Index = Offset / ChunkSize;
    segment().MappedChunks[Index / 8] |= 1 << (Index % 8);
    UsedGroups[Index / GroupSize / 64] |= u64{1} << (Index / GroupSize % 64);
  }

  /// Compiled code reaches the segment only through GS, so it can move.
  bool moveTo(u64 NewBase) {
    if (!claim(NewBase))
      return false;
    if (u64 Taken =
            eachChunk([&](u64 Offset) { return claim(NewBase + Offset); })) {
      eachChunk([&](u64 Offset) {
        if (Offset < Taken)
          release(NewBase + Offset);
        return Offset < Taken;
      });
      release(NewBase);
      return false;
    }
    auto Move = [&](u64 Offset) {
      Owner::released(Base + Offset);
      if (systemCall(SYS_mremap, Base + Offset, ChunkSize, ChunkSize,
                     MREMAP_MAYMOVE | MREMAP_FIXED, NewBase + Offset) < 0)
        Owner::outOfMemory();
      return true;
    };
    eachChunk(Move);
    Move(0);
    Base = NewBase;
    setSegmentBase(Base);
    return true;
  }

  // Which parts of MappedChunks are worth a look.
  static constexpr u64 GroupSize = 2048;
  static constexpr u64 GroupCount = AddressLimit / ChunkSize / GroupSize;

  u64 Base = 0;
  Range Image;
  Range Stack;
  u64 UsedGroups[GroupCount / 64] = {};
};

} // namespace mvx

#endif
