// Catches the output of call-outs.

#include "runtime/host/Outputs.h"

#include <climits>

namespace mvx {

/// Neither the kernel nor printf writes more in one call.
constexpr u64 MostOutput = INT_MAX;

void Outputs::redirect(const CallOut &Row, u64 *Words, u64 WordCount,
                       Blocks &Allocated) {
  clear();
  u64 Argument[MaxOutputs];
  for (u64 I = 0; I < std::min<u64>(WordCount, MaxParameters); ++I) {
    const Parameter &Each = Row.Parameters[I];
    if (!Each.isOutput() || Words[I] == 0)
      continue;
    Range Room{Words[I], Each.Size.of(Words)};
    bool Items = Each.Size.From == Length::Items;
    if (Items && Room.Size > MostOutput)
      continue; // fread does write more; such a call is only opaque.
    // A large read, of which little may be used, stays in the host.
    bool InPlace = Each.Size.From == Length::Returned &&
                   Room.Size >= PageSize && Allocated.isNew(Room) &&
                   !firstPoisoned(Room);
    Argument[Count] = I;
    Pending[Count++] = {&Each, Room, Items ? Words[Each.Size.First] : 1,
                        Scratch.size(), InPlace};
    // Read as bytes, since the part of a last item is output too.
    if (Items) {
      Words[Each.Size.First] = 1;
      Words[Each.Size.Second] = Room.Size;
    }
    if (!InPlace)
      Scratch.extend(alignUp(std::min(Room.Size, MostOutput) + 1, WordSize));
  }
  for (unsigned I = 0; I < Count; ++I) {
    const Output &Each = Pending[I];
    if (Each.InPlace)
      continue;
    Words[Argument[I]] = toAddress(&Scratch[Each.Offset]);
    // A line can hold NULs; this leaves the last one as its end.
    if (Each.Described->How == Parameter::TextLine)
      memset(&Scratch[Each.Offset], '\n', Each.Room.Size);
  }
}

u64 Outputs::sizeWritten(const Output &Each, u64 Returned) const {
  const u8 *Bytes = Scratch.begin() + Each.Offset;
  auto Number = static_cast<i32>(Returned);
  if (Each.Described->How == Parameter::TextLine)
    return Returned == 0
               ? 0
               : static_cast<const u8 *>(memrchr(Bytes, 0, Each.Room.Size)) -
                     Bytes + 1;
  if (Each.Described->Size.From == Length::Constant)
    return Number == -1 ? 0 : Each.Room.Size;
  if (Number < 0)
    return 0;
  bool Terminated = Each.Described->How == Parameter::Text;
  return std::min(u64{Terminated} + Number, Each.Room.Size);
}

void Outputs::collect(u64 &Returned, ResultRecord &Result, Blocks &Allocated) {
  for (unsigned I = 0; I < Count; ++I) {
    Output &Each = Pending[I];
    if (Each.InPlace)
      Allocated.filled(Each.Room, sizeWritten(Each, Returned));
    Each.Room.Size = sizeWritten(Each, Returned);
    if (!Each.InPlace && I + 1 == Count)
      Scratch.truncate(Each.Offset + Each.Room.Size);
    (Each.InPlace ? Result.Changed : Result.Outputs[I]) = Each.Room;
    if (Each.ItemSize > 1)
      Returned /= Each.ItemSize;
    if (Each.Described->How == Parameter::TextLine && Returned != 0)
      Returned = Each.Room.Begin;
  }
}

void Outputs::read(u64 Index, u64 Line, u8 (&Bytes)[LineSize]) const {
  const Output &Each = Pending[Index];
  Range Part = Each.Room.clippedTo({Line, LineSize});
  memcpy(Bytes + (Part.Begin - Line),
         &Scratch[Each.Offset + (Part.Begin - Each.Room.Begin)], Part.Size);
}

} // namespace mvx
