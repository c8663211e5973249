// The IR attributes and metadata through which the passes talk to each other.

#ifndef MVX_LLVM_PASSES_NAMES_H
#define MVX_LLVM_PASSES_NAMES_H

#include "llvm/ADT/StringRef.h"

namespace mvx::attr {

/// Function attributes for the three annotations. A global variable can be a
/// member too.
constexpr llvm::StringLiteral Untrusted = "mvx-untrusted";
constexpr llvm::StringLiteral Trusted = "mvx-trusted";
constexpr llvm::StringLiteral Member = "mvx-member";

/// On a function whose source type takes or returns a function pointer.
constexpr llvm::StringLiteral PassesCode = "mvx-passes-code";

/// On a pointer parameter of a gate: where the memory behind it holds code
/// pointers. `8,24>(0,16)` is a slot at offset 8, and at offset 24 a pointer
/// to memory with slots at 0 and 16.
constexpr llvm::StringLiteral Pointers = "mvx-pointers";

/// On the stub that took a gate's name and address.
constexpr llvm::StringLiteral Gate = "mvx-gate";

} // namespace mvx::attr

namespace mvx::md {

/// Named metadata with a node for each entry of each list:
/// !{!"file", i32 line, !"entry", i1 matched}
constexpr llvm::StringLiteral List = "mvx.list";

} // namespace mvx::md

#endif
