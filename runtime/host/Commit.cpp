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
        Variants.fail({Divergence::ProtectedWrite, Line + At, WritePlace});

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
  const WrittenLine &Written = Leader.written(Index);
  auto [Line, WritePlace, Fresh] = Written;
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
      Variants.fail({Divergence::BadAccess, Line, WritePlace});
  }
  Changed = Fresh ? LineBits::all() : LineBits::between(Original, Bytes[0]);
  if (Changed.any())
    requireWritable(Line, Changed, Original, WritePlace);

  if (!Fresh)
    Changed.eachWord([&](u64 At) {
      Range Table{loadUnaligned<u64>(Original + At), LineSize};
      u64 Successor = loadUnaligned<u64>(Bytes[0] + At);
      if (Table.Begin >= PageSize && Successor >= PageSize &&
          Shadows.covers(Table.Begin) && mayHaveMarks(Table))
        Redirections.push({Table.Begin, Successor, Written.Place});
    });
  if (Agreed && !Marked) {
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
      Variants.fail({Divergence::ProtectedWrite, Each.Address, Each.Place});
  }
}

/// Finds the addresses that end in the first bytes of a line that was written
/// back, which no look at one line can.
void Commit::taintAcrossLines(const WrittenLine &Written, const u8 *Bytes) {
  u64 Head = loadUnaligned<u64>(Bytes);
  for (u64 Back = 1; Back < CodePointerBytes; ++Back) {
    u64 Start = Written.Address - Back;
    u64 Top = Head >> 8 * (CodePointerBytes - 1 - Back) & 0xffffff;
    bool Possible = Top >= LeastModuleTopByte && Top < 0x80;
    if (u64 Word = 0; Possible && tryLoad(Start, Word) && isCodeAddress(Word) &&
                      markOf(Start, Word).empty())
      Marks.push({{Start, 0, MarkKind::Tainted}, Written.Place});
  }
}

/// Taints the unmarked code addresses that stand where the old table had code
/// pointers.
void Commit::taintFakeTable(const Redirection &Made) {
  eachMark({Made.From, LineSize}, [&](const Mark &Entry) {
    u64 Slot = Made.To + (Entry.Address - Made.From);
    u64 Word = 0;
    if (Entry.vouched() && markNear(Slot).empty() && tryLoad(Slot, Word) &&
        isCodeAddress(Word))
      Marks.push({{Slot, 0, MarkKind::Tainted}, Made.WritePlace});
  });
}

void Commit::setMarks(bool Tainted) {
  for (auto &[Made, WritePlace] : Marks) {
    if ((Made.Kind == MarkKind::Tainted) != Tainted)
      continue;
    if (Tainted) {
      Made.Value = markedValue(Made.Address);
      // With nobody to compare with, the leader's functions are taken on trust.
      if (Variants.isAlone() && isFunctionEntry(Made.Value))
        Made.Kind = MarkKind::Vouched;
      // A whole pointer may start in the same word.
      Mark Near = markNear(Made.Address);
      if (Near.vouched() && Near.Address != Made.Address &&
          Near.Value == markedValue(Near.Address))
        continue;
    }
    setMark(Made);
    noteOrigin(Made.Value, Variants.gate(), WritePlace);
  }
}

void Commit::clear() {
  Changes.clear();
  Reviewed.clear();
  Redirections.clear();
  Marks.clear();
}

void Commit::judge(u64 Count) {
  if (Count == 0)
    return;
  Changes.extend(Count);
  for (u64 Index = 0; Index < Count; ++Index)
    inspect(Index);
  for (u64 Index = 0; Index < Reviewed.size(); ++Index)
    if (std::optional<Finding> Found =
            reviewLine(Reviewed, Index, Variants.followers().size() + 1, Marks))
      Variants.report(Found->Kind == Divergence::MemoryMismatch
                          ? Variants.blamePoison(*Found, /*Wrote=*/true)
                          : *Found);
}

void Commit::apply() {
  if (Changes.size() == 0)
    return;
  // A thread that sees a new code pointer must find its mark.
  setMarks(/*Tainted=*/false);
  writeBack();
  for (u64 Index = 0; Index < Changes.size(); ++Index)
    if (const WrittenLine &Each = Variants.leader().written(Index);
        Changes[Index].word(0) != 0)
      taintAcrossLines(Each, Variants.leader().window(Each.Address));
  for (const Redirection &Each : Redirections)
    taintFakeTable(Each);
  setMarks(/*Tainted=*/true);
  clear();
}

u64 Commit::readWord(u64 At) {
  u64 Word = 0;
  if (Stack.isHandlerFrame(At))
    return *toPointer<u64>(At);
  if (!tryLoad(At, Word))
    Variants.fail({Divergence::BadAccess, At});
  return Word;
}

void Commit::admitRead(Range Bytes) {
  readWord(alignDown(Bytes.Begin, WordSize));
  if (std::optional<u64> Poisoned = firstPoisoned(Bytes))
    Variants.report(poisonedAccess(*Poisoned, /*Wrote=*/false));
}

void Commit::admitWrite(Range Bytes, const u8 *Value, bool IsCode) {
  if (std::optional<u64> Poisoned = firstPoisoned(Bytes))
    Variants.report(poisonedAccess(*Poisoned, /*Wrote=*/true));
  for (u64 At = alignDown(Bytes.Begin, WordSize); At < Bytes.end();
       At += WordSize) {
    u64 Old = readWord(At);
    Range Part = Bytes.clippedTo({At, WordSize});
    if (isProtected(Part) || Stack.runtimeFrames().overlaps(Part))
      Variants.fail({Divergence::ProtectedWrite, At});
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
    u64 Before = Marks.size();
    taintCodeAddresses(Line, toPointer<u8>(Line), LineBits::all(), 0, Marks);
    if (Marks.size() == Before)
      continue;
    Range Part = Bytes.clippedTo({Line, LineSize});
    Marks.truncate(std::remove_if(Marks.begin() + Before, Marks.end(),
                                  [&](const NewMark &Each) {
                                    return !Each.Made.bytes().overlaps(Part);
                                  }) -
                   Marks.begin());
  }
  setMarks(/*Tainted=*/true);
  Marks.clear();
}

} // namespace mvx
