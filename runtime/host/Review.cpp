// Explains each byte in which the variants differ, and each code pointer that
// was written over.

#include "runtime/host/Review.h"
#include "runtime/host/CodeWords.h"

namespace mvx {

void taintCodeAddresses(u64 Line, const u8 *Bytes, const LineBits &Changed,
                        u32 WritePlace, Buffer<NewMark> &Marks,
                        const LineBits &Differing) {
  LineBits Starts = addressStarts(Bytes);
#pragma clang loop unroll(full)
  for (u64 I = 0; I < LineSize / 64; ++I) {
    if (Starts.Parts[I] == 0)
      continue;
    u64 Touched = Changed.Parts[I];
    for (unsigned Byte = 1; Byte < WordSize; ++Byte)
      Touched |= Changed.from(I, Byte);
    for (u64 Left = Starts.Parts[I] & Touched & ~Differing.Parts[I] &
                    ~Differing.from(I, CodePointerBytes - 1);
         Left != 0; Left &= Left - 1)
      if (u64 At = I * 64 + std::countr_zero(Left);
          isCodeAddress(markedValue(toAddress(Bytes + At))))
        Marks.push({{Line + At, 0, MarkKind::Tainted}, WritePlace});
  }
}

namespace {

constexpr u8 WholePointer = (1 << CodePointerBytes) - 1;

class Review {
public:
  Review(const Buffer<ReviewedLine> &Lines, u64 Index, unsigned Variants,
         Buffer<NewMark> &Marks)
      : Lines(Lines), Index(Index), Line(Lines[Index]),
        Variants(std::min(Variants, MaxVariants)), Marks(Marks),
        Changed(LineBits::between(Line.Original, Line.Bytes[0])) {
    for (unsigned V = 1; V < this->Variants; ++V)
      Unexplained |= LineBits::between(Line.Bytes[0], Line.Bytes[V]);
    Differing = Unexplained;
  }

  std::optional<Finding> run() {
    for (u64 At = Unexplained.next(0); At < LineSize;
         At = Unexplained.next(At + 1))
      explainAsPointer(At);

    taintCodeAddresses(Line.Address, Line.Bytes[0], Changed, Line.WritePlace,
                       Marks, Differing);

    Mark Old[MaxLineMarks];
    for (unsigned I = marksOfLine(Line.Address, Line.Original, Old); I-- != 0;)
      if (!acceptFateOf(Old[I]))
        return Finding{Divergence::CodePointerOverwrite, Old[I].Address,
                       Line.WritePlace};

    LineBits(Unexplained).eachWord([&](u64 At) {
      if (u8 Left = encodedBytes(Line.Address + At) & Unexplained.word(At)) {
        Unexplained.removeFromWord(At, Left);
        taint(Line.Address + At, Left);
      }
    });
    if (Unexplained.any())
      return Finding{Divergence::MemoryMismatch,
                     Line.Address + Unexplained.next(0), Line.WritePlace};
    return std::nullopt;
  }

private:
  bool isHere(u64 Address) const { return Address - Line.Address < LineSize; }

  /// Lines that were written one after the other are listed close together.
  const ReviewedLine *lineOf(u64 Address) const {
    for (u64 Step = 0; Step < Lines.size(); ++Step)
      for (u64 Other : {Index + Step, Index - Step})
        if (Other < Lines.size() && Address - Lines[Other].Address < LineSize)
          return &Lines[Other];
    return nullptr;
  }

  bool isEncoded(const ReviewedLine &In, u64 Address, unsigned Byte) const {
    u64 At = Address - In.Address;
    for (unsigned V = 1; V < Variants; ++V)
      if ((In.Bytes[0][At] ^ In.Bytes[V][At]) !=
          static_cast<u8>(CodeMasks[V] >> 8 * Byte))
        return false;
    return true;
  }

  /// Bit N: byte N of a pointer at \p Start is in this line, and is encoded.
  u8 encodedBytes(u64 Start) const {
    u8 Bits = 0;
    for (unsigned Byte = 0; Byte < CodePointerBytes; ++Byte)
      if (isHere(Start + Byte) && isEncoded(Line, Start + Byte, Byte))
        Bits |= 1 << Byte;
    return Bits;
  }

  /// The leader's value, if a whole code pointer starts at \p Start.
  std::optional<u64> pointerAt(u64 Start) const {
    if (u64 At = Start - Line.Address; At <= LineSize - WordSize) [[likely]] {
      auto Word = [&](unsigned V) {
        return loadUnaligned<u64>(Line.Bytes[V] + At) & CodePointerBits;
      };
      for (unsigned V = 1; V < Variants; ++V)
        if (Word(V) != (Word(0) ^ CodeMasks[V]))
          return std::nullopt;
      return Word(0);
    }
    if (encodedBytes(Start) != bitsOf(Start, LineBits::all()))
      return std::nullopt;
    u64 Value = 0;
    for (unsigned Byte = 0; Byte < CodePointerBytes; ++Byte) {
      const ReviewedLine *In = lineOf(Start + Byte);
      if (!In || !isEncoded(*In, Start + Byte, Byte))
        return std::nullopt;
      Value |= u64{In->Bytes[0][Start + Byte - In->Address]} << 8 * Byte;
    }
    return Value;
  }

  /// Bit N: \p Bits has byte N of a pointer at \p Start.
  u8 bitsOf(u64 Start, const LineBits &Bits) const {
    if (Start % WordSize == 0) [[likely]]
      return Bits.word(Start - Line.Address) & WholePointer;
    u8 Found = 0;
    for (unsigned Byte = 0; Byte < CodePointerBytes; ++Byte)
      if (isHere(Start + Byte) && Bits.has(Start + Byte - Line.Address))
        Found |= 1 << Byte;
    return Found;
  }

  void explain(u64 Start, u8 Bytes) {
    if (Start % WordSize == 0) [[likely]]
      return Unexplained.removeFromWord(Start - Line.Address, Bytes);
    for (unsigned Byte = 0; Byte < CodePointerBytes; ++Byte)
      if ((Bytes >> Byte & 1) && isHere(Start + Byte))
        Unexplained.remove(Start + Byte - Line.Address);
  }

  void explainAsPointer(u64 At) {
    // Only the line's first byte can belong to a pointer that starts earlier.
    for (u64 Back = 0; Back < (At == 0 ? CodePointerBytes : 1); ++Back) {
      u64 Start = Line.Address + At - Back;
      std::optional<u64> Value = pointerAt(Start);
      if (!Value)
        continue;
      explain(Start, WholePointer);
      if (Back == 0 && needsMark(Start, *Value))
        Marks.push({{Start, *Value, MarkKind::Committed}, Line.WritePlace});
      return;
    }
  }

  /// A pointer that was left alone keeps its mark, and so does one that another
  /// thread has put in its place since.
  bool needsMark(u64 Start, u64 Value) const {
    return bitsOf(Start, Changed) != 0 ||
           (!markNear(Start).vouched() &&
            (!isHere(Start + CodePointerBytes - 1) ||
             markedValue(Start) == Value));
  }

  void taint(u64 Start, u8 SecretBytes) {
    Marks.push({{Start, 0, MarkKind::Tainted, SecretBytes}, Line.WritePlace});
  }

  /// Returns false if uninstrumented code could be made to call its successor.
  bool acceptFateOf(const Mark &Old) {
    u8 Here = bitsOf(Old.Address, LineBits::all());
    u8 Rewritten = bitsOf(Old.Address, Changed);
    if (bitsOf(Old.Address, Differing) == Here && pointerAt(Old.Address))
      return true;
    if (!Old.vouched()) {
      if (Rewritten != 0 && (Old.SecretBytes & ~Rewritten) != 0)
        taint(Old.Address, Old.SecretBytes & ~Rewritten);
      return true;
    }

    u8 Left = encodedBytes(Old.Address) & bitsOf(Old.Address, Unexplained);
    explain(Old.Address, Left);
    // Its rest is in another line, or it was not yet vouched for when it was
    // fetched. Either way it stays as it is.
    if (Rewritten == 0 && (Left == Here || Left == 0))
      return true;
    if (Left == 0 && Here == WholePointer) {
      if (bitsOf(Old.Address, Differing) != 0)
        return true; // Part of another pointer lies there now.
      u64 Value = 0;
      memcpy(&Value, Line.Bytes[0] + (Old.Address - Line.Address),
             CodePointerBytes);
      // In a fixed-address executable, ordinary numbers lie within the code.
      if (Value == 0 || (isCodeAddress(Value) &&
                         (Value > UINT32_MAX || isFunctionEntry(Value))))
        return Value == 0;
    }
    taint(Old.Address, Left);
    return true;
  }

  const Buffer<ReviewedLine> &Lines;
  u64 Index;
  const ReviewedLine &Line;
  unsigned Variants;
  Buffer<NewMark> &Marks;
  LineBits Changed;
  LineBits Differing;
  LineBits Unexplained;
};

} // namespace

std::optional<Finding> reviewLine(const Buffer<ReviewedLine> &Lines, u64 Index,
                                  unsigned Variants, Buffer<NewMark> &Marks) {
  return Review(Lines, Index, Variants, Marks).run();
}

} // namespace mvx
