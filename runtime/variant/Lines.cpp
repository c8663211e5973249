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

u64 stateOffset(u64 Line) { return StatesOffset + Line / LineSize * 4; }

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
  setState(Line, New);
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

/// Returns null for a line of zeroes.
const LineRecord *receiveLine(u64 Line) {
  const auto &Head = static_cast<const AddressRecord &>(nextRecord());
  if ((Head.Kind != RecordKind::Line && Head.Kind != RecordKind::Zero &&
       Head.Kind != RecordKind::Absent) ||
      Head.Address != Line)
    diverge();
  if (Head.Kind == RecordKind::Absent)
    fault(FaultKind::Absent);
  return Head.Kind == RecordKind::Line ? static_cast<const LineRecord *>(&Head)
                                       : nullptr;
}

void decodeLine(u8 *To, const LineRecord *From) {
  if (!From) {
    copyLine(To, Zeroes);
    return;
  }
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
void fetch(u64 Line, u64 Last) {
  u32 Count = 1;
  for (u64 Next = Line + LineSize; Count < MaxFetchLines && Next <= Last &&
                                   stateOf(Next) < Clean && !isNewStack(Next);
       Next += LineSize)
    ++Count;

  request(RequestKind::Fetch, Line, Count);
  for (; Count != 0; --Count, Line += LineSize) {
    const LineRecord *Received = receiveLine(Line);
    admit(Line, Received ? Clean : CleanFresh);
    decodeLine(window(Line), Received);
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
      // The first line of each page is fetched all the same, which proves that
      // the page is there.
      if (isNewStack(Line))
        admitZeroes(Line);
      else if (Whole && Line != First && Line % PageSize != 0)
        admit(Line, CleanFresh);
      else
        fetch(Line, How == Access::Overwrite
                        ? Line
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
  for (u64 I = 0; I < Count; ++I) {
    u64 Line = Written[I].Address;
    if (Dead.contains({Line, LineSize}))
      Written[I].Address = 0;
    else if (Dead.contains(Line))
      fillBytes(window(Line), 0, Top - Line);
  }
  Block.Pending.WrittenCount = Count;
  Block.Pending.DataStackPointer = Block.CommittedStackPointer = Top;
}

void dropLines() {
  const u64 *Touched = flat<u64>(TouchedOffset);
  for (u64 I = 0, Count = segment().TouchedCount; I < Count; ++I) {
    setState(Touched[I], Dropped);
    clearTags(Touched[I]);
  }
  segment().TouchedCount = segment().WrittenCount = 0;
  // A tag that was never set is 0, which would let null pointers pass.
  clearTags(0);
  clearTags(LineSize);
}

void reloadLines(Range Bytes) {
  eachHeldLine(Bytes, [&](u64 Line) {
    request(RequestKind::Fetch, Line, 1);
    alignas(WordSize) u8 Contents[LineSize];
    decodeLine(Contents, receiveLine(Line));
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

void pullOutput(Range Bytes, u32 Index, u64 Caller) {
  holdLines(Bytes, Access::Overwrite, Caller);
  for (u64 Line = alignDown(Bytes.Begin, LineSize); Line < Bytes.end();
       Line += LineSize) {
    request(RequestKind::Pull, Line, Index);
    const LineRecord *Received = receiveLine(Line);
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
    request(RequestKind::Fetch, Line, 1);
    alignas(WordSize) u8 Contents[LineSize];
    decodeLine(Contents, receiveLine(Line));
    Range Part = Bytes.clippedTo({Line, LineSize});
    for (u64 Address = Part.Begin; Address < Part.end(); ++Address)
      Stale |= *window(Address) != Contents[Address - Line];
  });
  return Stale;
}

// Compiled checks call these when a tag does not cover an access.

extern "C" [[clang::preserve_most]] void __mvx_read(u64 Address, u64 Size) {
  holdLines({Address, Size}, Access::Read, 0);
}

extern "C" [[clang::preserve_most]] void __mvx_write(u64 Address, u64 Size) {
  holdLines({Address, Size}, Access::Write, MVX_CALLER);
}

} // namespace mvx
