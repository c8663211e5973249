// The IR attributes and metadata through which the passes talk to each other.

#ifndef MVX_LLVM_PASSES_NAMES_H
#define MVX_LLVM_PASSES_NAMES_H

#include "llvm/ADT/StringRef.h"

namespace mvx {

/// The link step's JSON for `mvx explain`. Not loaded, and kept by `strip`.
constexpr llvm::StringLiteral ExplanationSection = ".mvx.explain";

} // namespace mvx

namespace mvx::attr {

/// Function attributes for the three annotations. A global variable can be a
/// member too.
constexpr llvm::StringLiteral Untrusted = "mvx-untrusted";
constexpr llvm::StringLiteral Trusted = "mvx-trusted";
constexpr llvm::StringLiteral Member = "mvx-member";

/// On a gate: the word that it returns after a divergence, in decimal.
constexpr llvm::StringLiteral Recover = "mvx-recover";

/// On a function definition: the index, from 0, of the IR argument that is the
/// size of the block that it returns, or that is the block that it releases.
constexpr llvm::StringLiteral Allocator = "mvx-allocator";
constexpr llvm::StringLiteral Deallocator = "mvx-deallocator";

/// On a function definition: the ranges to check when it returns, with `;`
/// between them. `argument0 follow8 each16 begin0 end8` follows the pointer at
/// offset 8 of argument 0 to a list that is linked at offset 16, and finds the
/// bounds in each node. The root may be `return`, and the last step a length of
/// so many bits: `signed8:32`, `unsigned8:64`.
constexpr llvm::StringLiteral Ranges = "mvx-ranges";

/// On a function whose source type takes or returns a function pointer.
constexpr llvm::StringLiteral PassesCode = "mvx-passes-code";

/// On a pointer parameter of a gate, or an argument that a callee may fill in:
/// where the memory behind it holds code pointers. `8,24>(0,16)` is a slot at
/// offset 8, and at offset 24 a pointer to memory with slots at 0 and 16.
constexpr llvm::StringLiteral Pointers = "mvx-pointers";

/// On the stub that took a gate's name and address.
constexpr llvm::StringLiteral Gate = "mvx-gate";

/// In embedded bitcode: the unit uses this function other than by calling it.
constexpr llvm::StringLiteral AddressTaken = "mvx-address-taken";

/// In a compartment: a function that belongs to the host, not to the images.
constexpr llvm::StringLiteral Host = "mvx-host";

/// In a compartment: a variable that belongs to the images, not to the host.
constexpr llvm::StringLiteral Image = "mvx-image";

/// On a pointer parameter: it points into the variant's own memory.
constexpr llvm::StringLiteral Private = "mvx-private";

/// On an indirect call: the slots that its target was read from, one to a line.
/// Metadata would be lost when the optimiser merges two calls.
constexpr llvm::StringLiteral Slots = "mvx-slots";

} // namespace mvx::attr

namespace mvx::md {

/// Named metadata with a node for each entry of each list:
/// !{!"file", i32 line, !"entry", i1 matched}
constexpr llvm::StringLiteral List = "mvx.list";

/// Named metadata with a node for each slot that may be given a code pointer:
/// !{!"slot", !"source", ...}
constexpr llvm::StringLiteral Slots = "mvx.slots";

/// On an alloca or an access: this is the variant's own memory, not the host's.
constexpr llvm::StringLiteral Private = "mvx.private";

/// On an instruction: its undefined cases are taken care of.
constexpr llvm::StringLiteral Normal = "mvx.normal";

/// On an alloca: the number of the key that it is stored under.
constexpr llvm::StringLiteral Key = "mvx.key";

/// The module flag that says which variant a module is to become.
constexpr llvm::StringLiteral Variant = "mvx-variant";

} // namespace mvx::md

namespace mvx::symbol {

/// Added to a gate's name, for what is generated from it.
constexpr llvm::StringLiteral BodySuffix = ".mvx.body";
constexpr llvm::StringLiteral HandlerSuffix = ".mvx.handler";
constexpr llvm::StringLiteral PointersSuffix = ".mvx.pointers";
constexpr llvm::StringLiteral GateSuffix = ".mvx.gate";

/// Starts the name of everything in the runtimes.
constexpr llvm::StringLiteral RuntimePrefix = "__mvx_";
/// Before the name of a local function, gives that of its body.
constexpr llvm::StringLiteral LocalPrefix = "__mvx_local_";
/// Tells a variadic body where the host's va_list is.
constexpr llvm::StringLiteral ForwardVariadic = "__mvx_forward_variadic";

/// What `mvx_check_range` calls.
constexpr llvm::StringLiteral CheckRange = "__mvx_check_range";

/// The tables that the passes leave for the link step.
constexpr llvm::StringLiteral Sites = "__mvx_sites";
constexpr llvm::StringLiteral Imports = "__mvx_imports";

} // namespace mvx::symbol

#endif
