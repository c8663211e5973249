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

/// For each call in \p Caller that may reach code built without the flag, and
/// each argument in which that code could store a code pointer: the value of
/// annotation::Call.
std::vector<std::string> describeCalls(const clang::FunctionDecl &Caller);

/// Whether \p F takes or returns a pointer to a function or a method.
bool passesCode(const clang::FunctionDecl &F);

} // namespace mvx

#endif
