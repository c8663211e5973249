// How a translation unit's bitcode travels in its object file.

#ifndef MVX_LLVM_PASSES_UNIT_H
#define MVX_LLVM_PASSES_UNIT_H

#include "runtime/protocol/Basics.h"
#include "llvm/IR/Module.h"

namespace mvx {

/// Not loaded at run time. Linkers concatenate it, so each unit is framed.
constexpr llvm::StringLiteral UnitSection = ".mvx.bitcode";

/// Followed by Size bytes of bitcode, which is a multiple of four.
struct UnitHeader {
  static constexpr u32 ExpectedMagic = 0x5558564d; // "MVXU"
  u32 Magic = ExpectedMagic;
  u32 Version = ProtocolVersion;
  u64 Size = 0;
  u64 Identity = 0;
};

/// The name under which a unit's local symbol is visible to the link step.
std::string exportedName(llvm::StringRef Local, u64 Identity);

/// Adds assembly that puts \p Bytes in a section. \p Opening names the section,
/// as for `.pushsection`, and may go on with further directives.
void appendSection(llvm::Module &M, const llvm::Twine &Opening,
                   llvm::StringRef Bytes);

} // namespace mvx

#endif
