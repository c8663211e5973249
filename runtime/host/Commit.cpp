// The commit. Nothing reaches the host's memory until every line has passed.

#include "runtime/host/Commit.h"
#include "runtime/host/CodeWords.h"
#include "runtime/host/Faults.h"

namespace mvx {

void Commit::requireWritable(u64 Line, const LineBits &Changed,
                             const u8 *Original, u32 WritePlace) {
  Range Frames = Stack.runtimeFrames();
  bool Own = isOwn(Line) && !Stack.isHandlerFrame(Line);
  if (Own || isProtected({Line, LineSize}) || Frames.overlaps({Line, LineSize}))
      [[unlikely]]
    for (u64 At = Changed.next(0); At < LineSize; At = Changed.next(At + 1))
      if (Own || isProtected({Line + At, 1}) || Frames.contains(Line + At))
        Variants.report({Divergence::ProtectedWrite, Line + At, WritePlace});

  if (Stack.mayBeInCaller(Line))
    Changed.eachWord([&](u64 At) {
      u64 Old = loadUnaligned<u64>(Original + At);
      if (isCodeAddress(Old) && !markOf(Line + At, Old).vouched() &&
          HostStack::isReturnSlot(Line + At))
        Variants.report(
            {Divergence::ReturnAddressOverwrite, Line + At, WritePlace});
    });
}

void Commit::inspect(u64 Index) {
  const Carrier<HostOwner> &Leader = Variants.leader();
  auto [Line, WritePlace, Fresh] = Leader.written(Index);
  LineBits &Changed = Changes[Index] = {};
  const u8 *Bytes[MaxVariants] = {Leader.window(Line)};
  unsigned Count = 1;
  bool Agreed = true;
  for (Variant &Each : Variants.followers()) {
    if (Each.shownWrite(Index).Address != Line)
      Variants.report({Divergence::MemoryMismatch, Line, WritePlace});
    if (Line == 0)
      continue;
    Bytes[Count] = Each.shownBytes({Line, LineSize});
    Agreed &= linesEqual(Bytes[0], Bytes[Count++]);
  }
  if (Line == 0)
    return;

  bool Marked = mayHaveMarks({Line, LineSize});
  const u8 *Original = Leader.original(Index);
  u8 Current[LineSize];
  if (Fresh) {
    Original = Current;
    if ((Marked || !Agreed || Stack.mayBeInCaller(Line)) &&
        !tryCopyLine(Current, toPointer<void>(Line)))
      Variants.report({Divergence::BadAccess, Line, WritePlace});
  }
  Changed = Fresh ? LineBits::all() : LineBits::between(Original, Bytes[0]);
  if (Changed.any())
    requireWritable(Line, Changed, Original, WritePlace);

  if (Agreed && !Marked) {
    if (mayHoldAddress(Bytes[0]))
      taintCodeAddresses(Line, Bytes[0], Changed, WritePlace, Marks);
    return;
  }
  ReviewedLine &Kept = *Reviewed.extend(1);
  Kept.Address = Line;
  Kept.WritePlace = WritePlace;
  copyLine(Kept.Original, Original);
  for (unsigned V = 0; V < Count; ++V)
    copyLine(Kept.Bytes[V], Bytes[V]);
}

void Commit::writeBack() {
  const Carrier<HostOwner> &Leader = Variants.leader();
  for (u64 Index = 0; Index < Changes.size(); ++Index) {
    const WrittenLine &Each = Leader.written(Index);
    if (Changes[Index].any() &&
        !tryMergeLine(toPointer<u8>(Each.Address), Leader.window(Each.Address),
                      Changes[Index].Parts))
      Variants.report({Divergence::ProtectedWrite, Each.Address, Each.Place});
  }
}

void Commit::setMarks(bool Tainted) {
  for (auto &[Made, WritePlace] : Marks) {
    if ((Made.Kind == MarkKind::Tainted) != Tainted)
      continue;
    if (Tainted) {
      Made.Value = markedValue(Made.Address);
      // A whole pointer may have come to start in the same word.
      Mark Near = markNear(Made.Address);
      if (Near.Address != Made.Address && Near.Kind == MarkKind::Committed &&
          Near.Value == markedValue(Near.Address))
        continue;
    }
    setMark(Made);
    noteOrigin(Made.Value, Variants.gate(), WritePlace);
  }
}

void Commit::run(u64 Count) {
  if (Count == 0)
    return;
  Changes.extend(Count);
  for (u64 Index = 0; Index < Count; ++Index)
    inspect(Index);
  for (u64 Index = 0; Index < Reviewed.size(); ++Index)
    if (std::optional<Finding> Found =
            reviewLine(Reviewed, Index, Variants.followers().size() + 1, Marks))
      Variants.report(*Found);

  // A thread that sees a new code pointer must find its mark.
  setMarks(/*Tainted=*/false);
  writeBack();
  setMarks(/*Tainted=*/true);
  Changes.clear();
  Reviewed.clear();
  Marks.clear();
}

u64 Commit::readWord(u64 At) {
  u64 Word = 0;
  if (Stack.isHandlerFrame(At))
    return *toPointer<u64>(At);
  if (!tryLoad(At, Word))
    Variants.report({Divergence::BadAccess, At});
  return Word;
}

void Commit::admitWrite(Range Bytes, const u8 *Value, bool IsCode) {
  for (u64 At = alignDown(Bytes.Begin, WordSize); At < Bytes.end();
       At += WordSize) {
    u64 Old = readWord(At);
    Range Part = Bytes.clippedTo({At, WordSize});
    if (isProtected(Part) || Stack.runtimeFrames().overlaps(Part))
      Variants.report({Divergence::ProtectedWrite, At});
    Mark Before = markOf(At, Old);
    if (!Before.vouched() && Stack.mayBeInCaller(At) && isCodeAddress(Old) &&
        HostStack::isReturnSlot(At))
      Variants.report({Divergence::ReturnAddressOverwrite, At});
    if (Before.vouched() && IsCode)
      expose(Old); // A compare-and-exchange may leave it there.

    u64 New = Old;
    memcpy(reinterpret_cast<u8 *>(&New) + (Part.Begin - At),
           Value + (Part.Begin - Bytes.Begin), Part.Size);
    bool Whole = Part.Size == WordSize;
    if (IsCode || (New == Old && !Whole))
      continue;
    if (Before.vouched() && Whole && isCodeAddress(New))
      Variants.report({Divergence::CodePointerOverwrite, At});
    if (isCodeAddress(New) || (!Before.empty() && !Whole && New != 0)) {
      setMark({At, New & CodePointerBits, MarkKind::Tainted});
      noteOrigin(New & CodePointerBits, Variants.gate(), 0);
    }
  }
  if (IsCode) {
    u64 Pointer = loadUnaligned<u64>(Value) & CodePointerBits;
    setMark({Bytes.Begin, Pointer, MarkKind::Committed, 0, /*Atomic=*/true});
    noteOrigin(Pointer, Variants.gate(), 0);
  }
}

void Commit::admitInput(Range Bytes) {
  clearMarks(Bytes);
  // The lines at its ends lie in the same pages.
  for (u64 Line = alignDown(Bytes.Begin, LineSize); Line < Bytes.end();
       Line += LineSize) {
    if (!mayHoldAddress(toPointer<u8>(Line)))
      continue;
    Range Part = Bytes.clippedTo({Line, LineSize});
    for (u64 At = alignUp(Part.Begin, WordSize); At < Part.end();
         At += WordSize)
      if (isCodeAddress(*toPointer<u64>(At)))
        Marks.push({{At, 0, MarkKind::Tainted}, 0});
  }
  setMarks(/*Tainted=*/true);
  Marks.clear();
}

} // namespace mvx
