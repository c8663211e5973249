// The annotation strings in which the Clang plugin speaks to AnnotationsPass.
// They are ordinary IR, so they outlast -save-temps and precompiled headers.
//
// A function or variable carries the names of its attributes in Names.h as
// they are. The strings below are followed by a value.

#ifndef MVX_LLVM_PASSES_ANNOTATIONS_H
#define MVX_LLVM_PASSES_ANNOTATIONS_H

#include "llvm/ADT/StringRef.h"

namespace mvx::annotation {

/// What all of these strings, and no one else's, start with.
constexpr llvm::StringLiteral Prefix = "mvx-";

/// On a parameter: the pointer list of the parameter's own storage.
constexpr llvm::StringLiteral Parameter = "mvx-parameter=";

/// On a method: the pointer list of `*this`.
constexpr llvm::StringLiteral This = "mvx-this=";

/// On a function: the pointer list of an argument of one of its calls, as
/// `LINE COLUMN POSITION LIST CALLEE`. The last argument has position 0, and an
/// indirect call has no callee.
constexpr llvm::StringLiteral Call = "mvx-call=";

/// A variable that exists only to carry what is known of the whole unit.
constexpr llvm::StringLiteral UnitVariable = "__mvx_unit";

/// On that variable: an entry of a list, as `MATCHED\nLINE\nENTRY\nFILE`.
constexpr llvm::StringLiteral ListEntry = "mvx-entry=";

/// On that variable: the symbol of a member variable that another unit defines.
/// Clang emits no annotation for the declaration of a variable.
constexpr llvm::StringLiteral ExternalMember = "mvx-external-member=";

} // namespace mvx::annotation

#endif
