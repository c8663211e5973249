// The mvx attributes as the user wrote them.

#ifndef MVX_CLANG_PLUGIN_ATTRIBUTES_H
#define MVX_CLANG_PLUGIN_ATTRIBUTES_H

#include "clang-plugin/Properties.h"
#include "clang/Basic/Diagnostic.h"

namespace clang {
class Decl;
} // namespace clang

namespace mvx {

struct WrittenRole {
  FunctionRole Given;
  clang::SourceLocation Place;
};

/// The attributes on every declaration of \p D, and of its template.
llvm::SmallVector<WrittenRole, 2> writtenRoles(const clang::Decl &D);

struct WrittenProperty {
  StatedProperty Stated;
  clang::SourceLocation Place;
};

/// The same for properties. One may be found more than once.
llvm::SmallVector<WrittenProperty, 2>
writtenProperties(const clang::FunctionDecl &F);

/// Reports the attributes that would have no effect where they stand. Call it
/// once, when the unit has been parsed.
void diagnoseIneffectiveAttributes();

template <unsigned N>
clang::DiagnosticBuilder report(
    clang::DiagnosticsEngine &Diags, clang::SourceLocation Place,
    const char (&Format)[N],
    clang::DiagnosticsEngine::Level Level = clang::DiagnosticsEngine::Error) {
  return Diags.Report(Place, Diags.getCustomDiagID(Level, Format));
}

} // namespace mvx

#endif
