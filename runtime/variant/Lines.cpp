// Keeps the window: which lines it holds, and which of them were written.
// Every decision here depends on the stream alone, so all variants take it.

#include "runtime/variant/Stream.h"

extern "C" [[gnu::visibility("hidden")]] void __mvx_start();

namespace mvx {
namespace {

/// A line's state. From FirstWritten on, it is an index of the written lines.
enum State : u32 {
  NeverHeld, ///< Since the window was last wiped.
  Dropped,
  Clean,
  CleanFresh, ///< Reads as zero, whatever the host holds.
  FirstWritten,
};

u64 stateOffset(u64 Line) { return StatesOffset + Line / LineSize * WordSize; }

bool isMapped(u64 Offset) {
  u64 Chunk = Offset / ChunkSize;
  return segment().MappedChunks[Chunk / 8] >> (Chunk % 8) & 1;
}

[[gnu::noinline]] void mapChunk(u64 Offset) {
  control().WantedChunk = alignDown(Offset, ChunkSize);
  yield(Yield::Mapping);
}

/// Returns \p Offset, once it is mapped.
u64 reach(u64 Offset) {
  if (!isMapped(Offset)) [[unlikely]]
    mapChunk(Offset);
  return Offset;
}

u32 stateOf(u64 Line) {
  return Line < AddressLimit && isMapped(stateOffset(Line))
             ? inSegment<u32>(stateOffset(Line))
             : NeverHeld;
}
void setState(u64 Line, u32 New) { inSegment<u32>(stateOffset(Line)) = New; }

/// Beside its state: 0, or one more than the index of the line's poison.
MVX_IN_SEGMENT(u32) & poisonNumber(u64 Line) {
  return inSegment<u32>(stateOffset(Line) + sizeof(u32));
}

using PoisonBits = u64[LineSize / 64];

u64 poisonOffset(u64 Line) {
  return PoisonOffset + (poisonNumber(Line) - 1) * sizeof(PoisonBits);
}

/// XORs the bytes that \p Bits name with the poison key.
void flipPoison(u64 Line, const PoisonBits &Bits) {
  auto *Words = reinterpret_cast<u64 *>(window(Line));
  for (u64 Part = 0; Part < LineSize / 64; ++Part)
    for (u64 Left = Bits[Part]; Left != 0;) {
      unsigned Word = __builtin_ctzll(Left) / 8;
      u64 Eight = Left >> 8 * Word & 0xff;
      Left ^= Eight << 8 * Word;
      // Gives each of the eight bits a byte of its own.
      u64 Spread = ((Eight * 0x0101010101010101 & 0x8040201008040201) +
                    0x7f7f7f7f7f7f7f7f) >>
                       7 &
                   0x0101010101010101;
      Words[Part * 8 + Word] ^= Spread * 0xff & keyWord(0);
    }
}

/// Only a follower's bytes depend on it.
void setPoison(u64 Line, const PoisonBits &Bits) {
  if (isLeader())
    return;
  PoisonBits Flipped = {Bits[0], Bits[1], Bits[2], Bits[3]};
  bool IsNew = poisonNumber(Line) == 0;
  if (IsNew)
    poisonNumber(Line) = ++segment().PoisonedCount;
  u64 Offset = reach(poisonOffset(Line));
  for (u64 I = 0; I < LineSize / 64; ++I) {
    u64 Old = IsNew ? 0 : inSegment<u64>(Offset + I * WordSize);
    inSegment<u64>(Offset + I * WordSize) = Flipped[I];
    Flipped[I] ^= Old;
  }
  flipPoison(Line, Flipped);
}

u64 writtenOffset(u64 Index) {
  return WrittenOffset + Index * sizeof(WrittenLine);
}
u64 originalOffset(u64 Index) { return OriginalsOffset + Index * LineSize; }

constexpr u8 Zeroes[LineSize] = {};

/// Makes room for a line that the window does not hold.
void admit(u64 Line, State New) {
  reach(Line ^ WindowFlip);
  if (inSegment<u32>(reach(stateOffset(Line))) == NeverHeld) {
    for (u64 Offset = 0; Offset < PageSize; Offset += LineSize)
      setState(alignDown(Line, PageSize) + Offset, Dropped);
    ++segment().ResidentPages;
  }
  inSegment<u64>(stateOffset(Line)) = New;
  inSegment<u64>(reach(TouchedOffset + segment().TouchedCount * WordSize)) =
      Line;
  ++segment().TouchedCount;
}

void admitZeroes(u64 Line) {
  admit(Line, CleanFresh);
  copyLine(window(Line), Zeroes);
}

void request(RequestKind Kind, u64 Line, u32 Count) {
  Request &Pending = control().Pending;
  Pending.Kind = Kind;
  Pending.Address = Line;
  Pending.Count = Count;
  ask();
}

const AddressRecord &receiveLine(u64 Line, bool MayBeAbsent = false) {
  const auto &Head = static_cast<const AddressRecord &>(nextRecord());
  if ((Head.Kind != RecordKind::Line && Head.Kind != RecordKind::Zero &&
       Head.Kind != RecordKind::Absent) ||
      Head.Address != Line)
    diverge();
  if (Head.Kind == RecordKind::Absent && !MayBeAbsent)
    fault(FaultKind::Absent);
  return Head;
}

const PoisonRecord &receivePoison(u64 Line) {
  const auto &Head = static_cast<const PoisonRecord &>(nextRecord());
  if (Head.Kind != RecordKind::Poison || Head.Address != Line)
    diverge();
  return Head;
}

void decodeLine(u8 *To, const AddressRecord &Head) {
  if (Head.Kind == RecordKind::Zero) {
    copyLine(To, Zeroes);
    return;
  }
  const auto *From = static_cast<const LineRecord *>(&Head);
  copyLine(To, From->Bytes);
  if (isLeader())
    return;
  for (u64 I = 0; I < From->CodeCount; ++I) {
    u64 Offset = payloadOf<i16>(*From)[I];
    if (Offset % WordSize == 0) [[likely]] {
      *reinterpret_cast<u64 *>(To + Offset) ^= __mvx_mask;
      continue;
    }
    for (u64 Byte = 0; Byte < CodePointerBytes; ++Byte)
      if (Offset + Byte < LineSize)
        To[Offset + Byte] ^= __mvx_mask >> (8 * Byte);
  }
}

/// What the host holds now of a line that the window has already.
void fetchAgain(u64 Line, u8 *Contents) {
  request(RequestKind::Fetch, Line, 1);
  const AddressRecord &Head = receiveLine(Line);
  decodeLine(Contents, Head);
  if (Head.Poisoned)
    receivePoison(Line);
}

/// Whether the host holds nothing live in this line of the data stack.
bool isNewStack(u64 Line) {
  const Control &Block = control();
  return Line >= Block.DataStack.Begin &&
         Line < alignDown(Block.CommittedStackPointer, LineSize);
}

/// A scan will read on, and the rest of a page cannot be absent.
u64 readAhead(u64 Line, u64 Last) {
  u64 PageEnd = Line | (PageSize - 1);
  bool Scanning = stateOf(Line - LineSize) >= Clean &&
                  stateOf(Line - 2 * LineSize) >= Clean &&
                  stateOf(Line - 3 * LineSize) >= Clean;
  return Scanning && Last < PageEnd ? PageEnd : Last;
}

/// Fetches \p Line and the missing lines that follow it, up to \p Last.
void fetch(RequestKind Kind, u64 Line, u64 Last) {
  u32 Count = 1;
  for (u64 Next = Line + LineSize; Count < MaxFetchLines && Next <= Last &&
                                   stateOf(Next) < Clean && !isNewStack(Next);
       Next += LineSize)
    ++Count;

  request(Kind, Line, Count);
  for (; Count != 0; --Count, Line += LineSize) {
    const AddressRecord &Head = receiveLine(Line, Kind == RequestKind::Try);
    if (Head.Kind == RecordKind::Absent) {
      // Should it be accessed after all, the variants will differ.
      admit(Line, Clean);
      copyLine(window(Line), Zeroes);
      return setPoison(Line, {~u64{0}, ~u64{0}, ~u64{0}, ~u64{0}});
    }
    admit(Line, Head.Kind == RecordKind::Line ? Clean : CleanFresh);
    decodeLine(window(Line), Head);
    if (Head.Poisoned)
      setPoison(Line, receivePoison(Line).Bits);
    if (!isLeader() && control().DataStack.contains(Line))
      encodeFrames(Line);
  }
}

void markWritten(u64 Line, bool Fresh, u64 Caller) {
  u64 Index = segment().WrittenCount++;
  u64 Entry = reach(writtenOffset(Index));
  *flat<WrittenLine>(Entry) = {
      Line, static_cast<u32>(Caller - toAddress(&__mvx_start)), Fresh};
  setState(Line, FirstWritten + Index);
  if (isLeader() && !Fresh) {
    u64 Original = reach(originalOffset(Index));
    copyLine(flat<u8>(Original), window(Line));
  }
}

/// Caches that \p Line is held, and whether a span may run on into the next.
void setTags(u64 Line) {
  u64 Index = Line / LineSize % TagCount;
  u32 Next = stateOf(Line + LineSize);
  segment().ReadTags[Index] = Next >= Clean ? Line : Line - LineSize;
  if (stateOf(Line) >= FirstWritten)
    segment().WriteTags[Index] = Next >= FirstWritten ? Line : Line - LineSize;
}

void clearTags(u64 Line) {
  // No address with this tag's index comes near this value.
  u64 Index = Line / LineSize % TagCount;
  segment().ReadTags[Index] = segment().WriteTags[Index] =
      Line ^ (TagCount * LineSize / 2);
}

/// Gives \p Part of a held line new contents, as if it had been fetched so.
void replaceBytes(Range Part, const u8 *Contents) {
  u64 Line = alignDown(Part.Begin, LineSize);
  u64 Offset = Part.Begin - Line;
  moveBytes(window(Part.Begin), Contents + Offset, Part.Size);
  u32 Held = stateOf(Line);
  if (isLeader() && Held >= FirstWritten &&
      !flat<WrittenLine>(writtenOffset(Held - FirstWritten))->Fresh)
    moveBytes(flat<u8>(originalOffset(Held - FirstWritten) + Offset),
              Contents + Offset, Part.Size);
}

void makeFresh(u64 Line) {
  u32 Held = stateOf(Line);
  if (Held >= FirstWritten)
    flat<WrittenLine>(writtenOffset(Held - FirstWritten))->Fresh = true;
  else
    setState(Line, CleanFresh);
}

/// Visits the held lines that overlap \p Bytes, in time that grows with the
/// range or with the window, whichever is smaller.
template <typename Visitor> void eachHeldLine(Range Bytes, Visitor Visit) {
  if (Bytes.Size / LineSize <= segment().TouchedCount) {
    for (u64 Line = alignDown(Bytes.Begin, LineSize); Line < Bytes.end();
         Line += LineSize)
      if (stateOf(Line) >= Clean)
        Visit(Line);
    return;
  }
  for (u64 I = 0; I < segment().TouchedCount; ++I)
    if (u64 Line = inSegment<u64>(TouchedOffset + I * WordSize);
        Bytes.overlaps({Line, LineSize}))
      Visit(Line);
}

} // namespace

void holdLines(Range Bytes, Access How, u64 Caller) {
  if (Bytes.Size == 0)
    return;
  if (!Range{PageSize, AddressLimit - PageSize}.contains(Bytes))
    fault(FaultKind::Absent);
  u64 First = alignDown(Bytes.Begin, LineSize);
  for (u64 Line = First; Line < Bytes.end(); Line += LineSize) {
    bool Whole = How == Access::Overwrite && Bytes.contains({Line, LineSize});
    if (stateOf(Line) < Clean) {
      if (isNewStack(Line))
        admitZeroes(Line);
      else if (Whole)
        fetch(RequestKind::Blank, Line, Bytes.end() - LineSize);
      else
        fetch(RequestKind::Fetch, Line,
              How == Access::Overwrite ? Line
                                       : readAhead(Line, Bytes.end() - 1));
    }
    if (u32 Held = stateOf(Line); How != Access::Read && Held < FirstWritten)
      markWritten(Line, Whole || Held == CleanFresh, Caller);
  }
  setTags(First);
}

void prepareCommit() {
  Control &Block = control();
  u64 Top = segment().DataStackPointer;
  Range Dead{Block.DataStack.Begin, Top - Block.DataStack.Begin};
  u64 Count = segment().WrittenCount;
  WrittenLine *Written = flat<WrittenLine>(WrittenOffset);
  u64 HighestInStack = 0;
  for (u64 I = 0; I < Count; ++I) {
    u64 Line = Written[I].Address;
    // A poisoned byte that was written will now differ, and no other.
    if (!isLeader() && poisonNumber(Line) != 0)
      flipPoison(Line, *flat<PoisonBits>(poisonOffset(Line)));
    if (Block.DataStack.contains(Line) && Line > HighestInStack)
      HighestInStack = Line;
    if (Dead.contains({Line, LineSize}))
      Written[I].Address = 0;
    else if (Dead.contains(Line))
      fillBytes(window(Line), 0, Top - Line);
  }
  if (HighestInStack != 0)
    decodeFrames(HighestInStack);
  Block.Pending.WrittenCount = Count;
  Block.Pending.DataStackPointer = Block.CommittedStackPointer = Top;
}

void dropLines() {
  const u64 *Touched = flat<u64>(TouchedOffset);
  for (u64 I = 0, Count = segment().TouchedCount; I < Count; ++I) {
    setState(Touched[I], Dropped);
    clearTags(Touched[I]);
  }
  segment().TouchedCount = segment().WrittenCount = segment().PoisonedCount = 0;
  // A tag that was never set is 0, which would let null pointers pass.
  clearTags(0);
  clearTags(LineSize);
}

void reloadLines(Range Bytes) {
  eachHeldLine(Bytes, [&](u64 Line) {
    alignas(WordSize) u8 Contents[LineSize];
    fetchAgain(Line, Contents);
    replaceBytes(Bytes.clippedTo({Line, LineSize}), Contents);
  });
}

void zeroLines(Range Bytes) {
  eachHeldLine(Bytes, [&](u64 Line) {
    replaceBytes(Bytes.clippedTo({Line, LineSize}), Zeroes);
    if (Bytes.contains({Line, LineSize}))
      makeFresh(Line);
  });
}

void rekeyLines(Range Bytes) {
  eachHeldLine(Bytes, [&](u64 Line) {
    request(RequestKind::Rekey, Line, 1);
    setPoison(Line, receivePoison(Line).Bits);
  });
}

bool isWritten(u64 Line) { return stateOf(Line) >= FirstWritten; }

void pullOutput(Range Bytes, u32 Index, u64 Caller) {
  holdLines(Bytes, Access::Overwrite, Caller);
  for (u64 Line = alignDown(Bytes.Begin, LineSize); Line < Bytes.end();
       Line += LineSize) {
    request(RequestKind::Pull, Line, Index);
    const auto *Received = static_cast<const LineRecord *>(&receiveLine(Line));
    Range Part = Bytes.clippedTo({Line, LineSize});
    moveBytes(window(Part.Begin), Received->Bytes + (Part.Begin - Line),
              Part.Size);
  }
}

bool mayBeStale(Range Bytes) {
  bool Stale = false;
  eachHeldLine(Bytes, [&](u64 Line) {
    if (isNewStack(Line) || stateOf(Line) == CleanFresh)
      return; // Nobody else can know of it yet.
    Stale |= stateOf(Line) != Clean;
    if (Stale)
      return;
    alignas(WordSize) u8 Contents[LineSize];
    fetchAgain(Line, Contents);
    Range Part = Bytes.clippedTo({Line, LineSize});
    for (u64 Address = Part.Begin; Address < Part.end(); ++Address)
      Stale |= *window(Address) != Contents[Address - Line];
  });
  return Stale;
}

/// For a span of which only the byte at \p Certain is sure to be accessed.
static void holdNear(Range Bytes, u64 Certain, Access How, u64 Caller) {
  u64 Other = Bytes.Begin / PageSize == (Bytes.Begin + Certain) / PageSize
                  ? Bytes.end() - 1
                  : Bytes.Begin;
  if (u64 Line = alignDown(Other, LineSize);
      Other / PageSize != (Bytes.Begin + Certain) / PageSize) {
    holdLines({Bytes.Begin + Certain, 1}, How, Caller);
    if (stateOf(Line) < Clean && !isNewStack(Line) && Line < AddressLimit)
      fetch(RequestKind::Try, Line, Line);
  }
  holdLines(Bytes, How, Caller);
}

// Compiled checks call these when a tag does not cover an access.

extern "C" [[clang::preserve_most]] void __mvx_read(u64 Address, u64 Size) {
  holdLines({Address, Size}, Access::Read, 0);
}

extern "C" [[clang::preserve_most]] void __mvx_write(u64 Address, u64 Size) {
  holdLines({Address, Size}, Access::Write, MVX_CALLER);
}

extern "C" [[clang::preserve_most]] void __mvx_read_near(u64 Address, u64 Size,
                                                         u64 Certain) {
  holdNear({Address, Size}, Certain, Access::Read, 0);
}

extern "C" [[clang::preserve_most]] void __mvx_write_near(u64 Address, u64 Size,
                                                          u64 Certain) {
  holdNear({Address, Size}, Certain, Access::Write, MVX_CALLER);
}

} // namespace mvx
