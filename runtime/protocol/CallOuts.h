// The call-out table as constant data. CallOuts.def has the rows.

#ifndef MVX_RUNTIME_PROTOCOL_CALLOUTS_H
#define MVX_RUNTIME_PROTOCOL_CALLOUTS_H

#include "runtime/protocol/Basics.h"

#include <string_view>

namespace mvx {

enum class CallClass : u8 { Local, Forwarded, Checked, Opaque };

/// What the runtime must know of a function beyond its buffers, whether the
/// host or the compartment calls it.
enum class Role : u8 {
  None,
  Allocates,     ///< Returns a block; its size is the product of the Extents.
  AllocatesInto, ///< Likewise, but stores it through argument 0 and returns 0.
  Maps,          ///< Like mmap; the size is as for Allocates.
  Releases,      ///< Frees argument 0.
  Reallocates,   ///< Moves argument 0 to a block sized as for Allocates.
  Copies,        ///< Like memmove.
  Sorts,         ///< Like qsort.
  Signals,  ///< Can tell another thread or process that memory is ready. Where
            ///< memory is shared, the call is opaque.
  UsesFile, ///< Likewise, where a file is mapped shared.
  Attaches, ///< Like shmat.
  WritesInput, ///< Puts input where only it knows, so it vouches for nothing.
  GuardsPoolBlock,   ///< (raw block, size): returns the caller's pointer.
  ReleasesPoolBlock, ///< (caller's pointer): returns the raw block.
  PoisonsPoolBlock,  ///< (caller's pointer), once the deallocator has run.
  ChecksRange,       ///< (begin, size) must lie within a live object.
  SetsJump,          ///< Returns twice.
  LoadsCode,         ///< Can change the set of loaded modules.
  SetsHandler,       ///< Argument 0 is a signal whose handler it reads or sets.
  Reincarnates,      ///< Changes the process's program or credentials.
};

/// The size of a buffer.
struct Length {
  enum Source : u8 {
    Constant,
    Argument,
    IntArgument,
    Product,
    Returned,
    Items,
    Unbounded
  };
  Source From = Constant;
  u8 First = 0;
  u8 Second = 0;
  u16 Bytes = 0;

  /// For Returned and Items, this is the room that the caller offers.
  constexpr u64 of(const u64 *Words) const {
    if (From == Constant)
      return Bytes;
    if (From == IntArgument)
      return static_cast<i32>(Words[First]) < 0
                 ? 0
                 : static_cast<u32>(Words[First]);
    if (From == Unbounded)
      return ~u64{0};
    return From == Product || From == Items ? Words[First] * Words[Second]
                                            : Words[First];
  }
};

struct Parameter {
  enum Use : u8 {
    Scalar,
    Extent,   ///< A factor of the size of a block.
    In,       ///< Size bytes are read.
    String,   ///< Read up to its NUL.
    Format,   ///< Of printf; its arguments follow.
    Out,      ///< Size bytes are written on success; may be null.
    Text,     ///< Written as by snprintf, with Size bytes of room.
    TextLine, ///< Written and returned as by fgets.
    Slot,     ///< Gets a pointer that the program gave earlier; may be null.
    Vector,   ///< Size iovecs, whose buffers are read.
    Message,  ///< A msghdr, whose buffers are read.
  };
  Use How = Scalar;
  Length Size = {};
  bool Sent = false; ///< What is read leaves the process.

  constexpr bool isOutput() const {
    return How == Out || How == Text || How == TextLine;
  }
};

constexpr unsigned MaxParameters = 6;

struct CallOut {
  CallClass Class;
  Role Does;
  Parameter Parameters[MaxParameters];

  /// For the roles that give a block, after they succeeded.
  constexpr u64 blockSize(const u64 *Words) const {
    u64 Size = 1;
    for (unsigned I = 0; I < MaxParameters; ++I)
      if (Parameters[I].How == Parameter::Extent)
        Size *= Words[I];
    return Size;
  }
};

/// The words of the table.
namespace rows {
using enum CallClass;
using enum Role;
// NOLINTBEGIN(readability-identifier-naming)
constexpr Length Bytes(u16 Count) { return {Length::Constant, 0, 0, Count}; }
constexpr Length Arg(u8 Index) { return {Length::Argument, Index}; }
constexpr Length IntArg(u8 Index) { return {Length::IntArgument, Index}; }
constexpr Length Args(u8 A, u8 B) { return {Length::Product, A, B}; }
constexpr Length ResultUpTo(u8 Index) { return {Length::Returned, Index}; }
constexpr Length ResultItems(u8 Size, u8 Most) {
  return {Length::Items, Size, Most};
}
constexpr Length Unbounded{Length::Unbounded};
constexpr Parameter Scalar{};
constexpr Parameter Extent{Parameter::Extent};
constexpr Parameter String{Parameter::String};
constexpr Parameter Format{Parameter::Format};
constexpr Parameter Slot{Parameter::Slot};
constexpr Parameter Message{Parameter::Message};
constexpr Parameter In(Length Size) { return {Parameter::In, Size}; }
constexpr Parameter Out(Length Size) { return {Parameter::Out, Size}; }
constexpr Parameter Text(Length Size) { return {Parameter::Text, Size}; }
constexpr Parameter TextLine(Length Size) {
  return {Parameter::TextLine, Size};
}
constexpr Parameter Vector(Length Count) { return {Parameter::Vector, Count}; }
constexpr Parameter Sent(Parameter Read) { return {Read.How, Read.Size, true}; }
// NOLINTEND(readability-identifier-naming)

constexpr CallOut Table[] = {
    {Opaque, None, {}},
    {Forwarded, None, {}},
#define MVX_CALLOUT(NAME, CLASS, ROLE, ...) {CLASS, ROLE, {__VA_ARGS__}},
#include "runtime/protocol/CallOuts.def"
};
} // namespace rows

// The rows of what has no name: any other function, and an operation that
// depends on nothing but its operands.
constexpr u16 OpaqueRow = 0;
constexpr u16 ForwardedRow = 1;
constexpr u16 RowCount = sizeof(rows::Table) / sizeof(CallOut);

constexpr const CallOut &callOut(u16 Row) { return rows::Table[Row]; }

constexpr std::string_view RowNames[] = {
    "",
    "",
#define MVX_CALLOUT(NAME, ...) #NAME,
#include "runtime/protocol/CallOuts.def"
};

constexpr u16 rowNamed(std::string_view Name) {
  for (u16 Row = ForwardedRow + 1; Row < RowCount; ++Row)
    if (RowNames[Row] == Name)
      return Row;
  return OpaqueRow;
}

} // namespace mvx

#endif
