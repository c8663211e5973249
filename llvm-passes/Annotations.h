// The annotation strings in which the Clang plugin speaks to AnnotationsPass.
// They are ordinary IR, so they outlast -save-temps and precompiled headers.
//
// A function or variable carries the names of its attributes in Names.h as
// they are, and a parameter those that name an argument. The strings below are
// followed by a value.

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

/// On a function: a property as the user wrote it. It is for the plugin alone,
/// which adds one of the annotations below once it knows the definition.
constexpr llvm::StringLiteral Written = "mvx-written=";

/// On a gate: the value of attr::Recover.
constexpr llvm::StringLiteral Recover = "mvx-recover=";

/// On a parameter: the steps of one range of attr::Ranges, without their root.
/// On a function: the same, after `return` or `this`.
constexpr llvm::StringLiteral Range = "mvx-range=";

/// A variable that exists only to carry what is known of the whole unit.
constexpr llvm::StringLiteral UnitVariable = "__mvx_unit";

/// On that variable: an entry of a list, as `MATCHED\nLINE\nENTRY\nFILE`.
constexpr llvm::StringLiteral ListEntry = "mvx-entry=";

/// On that variable: the symbol of a member variable that another unit defines.
/// Clang emits no annotation for the declaration of a variable.
constexpr llvm::StringLiteral ExternalMember = "mvx-external-member=";

} // namespace mvx::annotation

#endif
