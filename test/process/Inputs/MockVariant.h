// A variant that obeys orders, so that tests can make a follower do what no
// compiled program would. Its image is one function that refers to nothing.

#ifndef MVX_TEST_PROCESS_INPUTS_MOCKVARIANT_H
#define MVX_TEST_PROCESS_INPUTS_MOCKVARIANT_H

#include "runtime/protocol/Carrier.h"

namespace mvx {

enum class Verb : u64 {
  Add,     ///< Adds the operand to a sum that lives on the stack.
  Tell,    ///< A Call whose words are the sum and the first word of the tables.
  Commit,  ///< A Return with that many lines; each third one is dead.
  Show,    ///< A Check that shows that many bytes.
  Diverge, ///< A Fetch that has diverged.
  Crash,
  Loop,
  Overstate, ///< A Call with more words than a request holds.
  Call,      ///< The system call with that number, on Arguments.
};

struct Order {
  Verb What;
  u64 Operand = 0;
  u64 Arguments[4] = {};
};

constexpr u64 MockData = u64{1} << 32;
constexpr u8 mockByte(u64 Offset) { return Offset % 251; }

extern "C" const u8 __start_mock_image[], __stop_mock_image[];

inline Range mockImage() {
  return {toAddress(__start_mock_image),
          toAddress(__stop_mock_image) - toAddress(__start_mock_image)};
}

[[gnu::section("mock_image"), gnu::used, gnu::flatten,
  gnu::force_align_arg_pointer]] inline void
mockVariant() {
  Control &Block = *toPointer<Segment>(segmentBase())->Self;
  Request &Pending = Block.Pending;
  auto GiveWay = [&](Yield Why) {
    Block.Why = Why;
    switchContext(Block.Variant, Block.Carrier);
  };
  auto Ask = [&](RequestKind Kind, u32 Count) {
    Pending.Kind = Kind;
    Pending.Count = Count;
    GiveWay(Yield::Asking);
  };
  auto Map = [&](u64 Offset) {
    Block.WantedChunk = Offset;
    GiveWay(Yield::Mapping);
  };
  auto FillWindow = [&](u64 Size) {
    Map(MockData ^ WindowFlip);
    for (u64 I = 0; I < Size; ++I)
      toPointer<u8>(Block.Base + (MockData ^ WindowFlip))[I] = mockByte(I);
  };

  for (u64 Sum = 0;;) {
    while (Block.End - Block.Next < i64{sizeof(Order)})
      GiveWay(Yield::Starved);
    const Order Next = *reinterpret_cast<const Order *>(Block.Next);
    Block.Next += sizeof(Order);
    switch (Next.What) {
    case Verb::Add:
      Sum += Next.Operand;
      break;
    case Verb::Tell:
      Pending.Words[0] = Sum;
      Pending.Words[1] = *toPointer<u64>(Block.Base + sizeof(Segment));
      Ask(RequestKind::Call, 2);
      break;
    case Verb::Commit:
      Map(WrittenOffset);
      FillWindow(Next.Operand * LineSize);
      for (u64 I = 0; I < Next.Operand; ++I)
        toPointer<WrittenLine>(Block.Base + WrittenOffset)[I].Address =
            I % 3 ? MockData + I * LineSize : 0;
      Pending.WrittenCount = Next.Operand;
      Ask(RequestKind::Return, 0);
      Pending.WrittenCount = 0;
      break;
    case Verb::Show:
      FillWindow(Next.Operand);
      Pending.InputCount = 1;
      Pending.Inputs[0].Bytes = {MockData, Next.Operand};
      Ask(RequestKind::Check, 0);
      break;
    case Verb::Diverge:
      Pending.Diverged = true;
      Ask(RequestKind::Fetch, 1);
      break;
    case Verb::Crash:
      *toPointer<volatile u8>(Next.Operand) = 0;
      break;
    case Verb::Loop:
      for (;;)
        __builtin_ia32_pause();
    case Verb::Overstate:
      Ask(RequestKind::Call, MaxWords + 1);
      break;
    case Verb::Call:
      systemCall(Next.Operand, Next.Arguments[0], Next.Arguments[1],
                 Next.Arguments[2], Next.Arguments[3], -1, 0);
      break;
    }
  }
}

} // namespace mvx

#endif
