// The units and limits that the compiler, the host and the variants share.

#ifndef MVX_RUNTIME_PROTOCOL_BASICS_H
#define MVX_RUNTIME_PROTOCOL_BASICS_H

#include <cstddef>
#include <cstdint>

namespace mvx {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// Changes whenever objects, images or runtimes stop fitting together.
constexpr u32 ProtocolVersion = 1;

constexpr unsigned MaxVariants = 4;

constexpr u64 WordSize = 8;
constexpr u64 LineSize = 256;
constexpr u64 PageSize = 4096;
/// The unit in which the runtime takes address space.
constexpr u64 ChunkSize = u64{1} << 24;
constexpr u64 AddressLimit = u64{1} << 47;

/// The most words that the arguments or the result of one call can take.
constexpr unsigned MaxWords = 255;

/// A variant holds a code pointer XORed with its mask. The low four bits and
/// the top sixteen are spared, because programs keep tags there. Each of the
/// six bytes between differs in any two variants, so a byte that is equal in
/// both was written as data. The first follower's mask flips every bit, which
/// reverses any offset that is added to a pointer.
constexpr u64 CodeMasks[MaxVariants] = {0, 0x7ffffffffff0, 0x555555555550,
                                        0x2aaaaaaaaaa0};
constexpr unsigned CodePointerBytes = 6;
constexpr u64 CodePointerBits = (u64{1} << (8 * CodePointerBytes)) - 1;

/// A variant holds each guard byte and each freed byte XORed with its key. None
/// is a byte of a code mask. Each is odd, so an increment shows too.
constexpr u8 PoisonKeys[MaxVariants] = {0, 0xdb, 0x6d, 0xb7};

constexpr u64 alignDown(u64 Value, u64 Unit) { return Value & ~(Unit - 1); }
constexpr u64 alignUp(u64 Value, u64 Unit) {
  return alignDown(Value + Unit - 1, Unit);
}

template <typename T> T *toPointer(u64 Address) {
  return reinterpret_cast<T *>(Address); // NOLINT(performance-no-int-to-ptr)
}
template <typename T> u64 toAddress(T *Pointer) {
  return reinterpret_cast<u64>(Pointer);
}

template <typename T> T loadUnaligned(const void *From) {
  T Value;
  __builtin_memcpy_inline(&Value, From, sizeof(T));
  return Value;
}

/// For the few words of a call, where memcpy would cost more than it saves.
inline void copyWords(u64 *To, const u64 *From, u64 Count) {
  for (u64 I = 0; I < Count; ++I) {
    u64 Word = From[I];
    asm("" : "+r"(Word));
    To[I] = Word;
  }
}

using Block16 = u8 __attribute__((vector_size(16)));

template <typename T> void storeUnaligned(void *To, T Value) {
  __builtin_memcpy_inline(To, &Value, sizeof(T));
}

/// The compiler would use a string instruction, which is slow to start.
inline void copyLine(u8 *To, const u8 *From) {
#pragma clang loop unroll(full)
  for (u64 At = 0; At < LineSize; At += sizeof(Block16))
    storeUnaligned(To + At, loadUnaligned<Block16>(From + At));
}

struct Range {
  u64 Begin = 0;
  u64 Size = 0;

  constexpr u64 end() const { return Begin + Size; }
  constexpr bool contains(u64 Address) const { return Address - Begin < Size; }
  constexpr bool contains(Range Inner) const {
    return contains(Inner.Begin) && Inner.Size <= end() - Inner.Begin;
  }
  constexpr bool overlaps(Range Other) const {
    return (contains(Other.Begin) && Other.Size != 0) ||
           (Other.contains(Begin) && Size != 0);
  }
  constexpr Range clippedTo(Range Other) const {
    u64 First = Begin > Other.Begin ? Begin : Other.Begin;
    u64 Last = end() < Other.end() ? end() : Other.end();
    return {First, Last > First ? Last - First : 0};
  }
  bool operator==(const Range &) const = default;
};

} // namespace mvx

#endif
