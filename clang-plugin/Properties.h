// The annotations that take an argument, resolved against a function's types.

#ifndef MVX_CLANG_PLUGIN_PROPERTIES_H
#define MVX_CLANG_PLUGIN_PROPERTIES_H

#include "clang-plugin/Role.h"
#include "llvm/Support/Error.h"

namespace clang {
class Expr;
class FunctionDecl;
class ParmVarDecl;
} // namespace clang

namespace mvx {

/// A property with its argument, as an attribute or an entry states it.
struct StatedProperty {
  Property Kind;
  /// The argument, if it is a folded constant of the source.
  const clang::Expr *Constant = nullptr;
  /// The argument otherwise. Empty if there is none.
  llvm::StringRef Text;
};

/// An annotation for AnnotationsPass.
struct ResolvedProperty {
  /// What carries it, if not the function itself.
  const clang::ParmVarDecl *Parameter = nullptr;
  std::string Text;

  bool operator==(const ResolvedProperty &) const = default;
};

/// The error says why \p Stated does not fit \p Definition, and what to do.
llvm::Expected<ResolvedProperty>
resolveProperty(const clang::FunctionDecl &Definition,
                const StatedProperty &Stated);

} // namespace mvx

#endif
