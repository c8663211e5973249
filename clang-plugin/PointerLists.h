// Derives from a gate's parameter types where its arguments lead to code
// pointers. The grammar of a pointer list is in llvm-passes/Names.h.

#ifndef MVX_CLANG_PLUGIN_POINTERLISTS_H
#define MVX_CLANG_PLUGIN_POINTERLISTS_H

#include <string>
#include <vector>

namespace clang {
class FunctionDecl;
} // namespace clang

namespace mvx {

struct PointerLists {
  /// Describes `*this`.
  std::string This;
  /// Each describes the storage of a parameter, so that of a pointer has the
  /// form `0>(...)`. A list without a slot is empty.
  std::vector<std::string> Parameters;
};

PointerLists computePointerLists(const clang::FunctionDecl &Gate);

/// Whether \p F takes or returns a pointer to a function or a method.
bool passesCode(const clang::FunctionDecl &F);

} // namespace mvx

#endif
