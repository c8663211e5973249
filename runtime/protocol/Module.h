// What the link step adds to an executable or shared library that has gates.
// It is constant data, and every field is one word, so that the link step can
// write these structures as arrays of words.

#ifndef MVX_RUNTIME_PROTOCOL_MODULE_H
#define MVX_RUNTIME_PROTOCOL_MODULE_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// How the arguments and the result of a call lie in words.
struct Signature {
  u64 ArgumentWords;
  u64 ResultWords;
  u64 PointerArguments; ///< Bit N: word N has pointer type.
  u64 PointerResults;
};

/// A generated pointer list. It passes each slot and each pointer that
/// it wants to follow to the runtime, along with \p Walk.
struct ListWalk;
using PointerList = void (*)(ListWalk *Walk, const u64 *Words);

struct Module;

struct Gate {
  const Module *Parent;
  const char *Name;
  const char *Place; ///< "file:line"
  u64 Function; ///< Its handler in the images, and its index in the module.
  Signature Words;
  u64 Recovers;
  u64 RecoveryWord; ///< Its result after a divergence.
};

enum class SiteKind : u64 {
  Call, ///< Calls the request's target.
  IndirectCall,
  Operation, ///< An instruction that only the host can run.
  // Atomic and volatile accesses. Word 0 is the address; the value that is
  // written comes last.
  Load,
  Store,
  Exchange,
  CompareExchange,
};

/// One shape of call-out.
struct Site {
  /// Takes the arguments from \p Words, and leaves the result there.
  void (*Thunk)(u64 Target, u64 *Words);
  /// Of the arguments, for what the callee stores in them; may be null.
  PointerList Filled;
  SiteKind Kind;
  u64 AccessSize;
  Signature Words;
};

/// An address in the host that the compartment names.
struct Import {
  u64 Address;
  u64 IsCode;
};

/// A function that the compartment can call through a pointer without an
/// opaque call-out.
struct Destination {
  u64 Address;
  u64 Function;
  u64 Row;
};

/// A step of a source-level backtrace. Frame 0 means "none".
struct SourceFrame {
  u32 Function; ///< Offset in Module::Strings, like File.
  u32 File;
  u32 Line;
  u32 InlinedAt;
};

/// Covers the image from Place up to the next row's.
struct SourceRow {
  u32 Place;
  u32 Frame;
};

/// Code and constants with no relocations. It starts at its first byte.
struct Image {
  Range Bytes;
  const SourceRow *Rows;
  u64 RowCount;
};

struct Module {
  u64 GateCount;
  const Site *Sites;
  u64 SiteCount;
  const Import *Imports;
  u64 ImportCount;
  const Destination *Destinations;
  u64 DestinationCount;
  const SourceFrame *Frames;
  const char *Strings;
  Image Images[MaxVariants];
};

} // namespace mvx

#endif
