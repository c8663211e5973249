// What an attribute or an entry of a list makes of a function.

#ifndef MVX_CLANG_PLUGIN_ROLE_H
#define MVX_CLANG_PLUGIN_ROLE_H

#include "llvm-passes/Annotations.h"
#include "llvm-passes/Names.h"
#include "llvm/ADT/STLExtras.h"
#include <cstdint>
#include <optional>

namespace mvx {

enum class FunctionRole : std::uint8_t { Member, Untrusted, Trusted };

/// The annotation, and later the IR attribute, that stands for \p R.
constexpr llvm::StringRef annotationOf(FunctionRole R) {
  switch (R) {
  case FunctionRole::Member:
    return attr::Member;
  case FunctionRole::Untrusted:
    return attr::Untrusted;
  case FunctionRole::Trusted:
    break;
  }
  return attr::Trusted;
}

/// The name in a list, and after `mvx_` in the source.
inline llvm::StringRef nameOf(FunctionRole R) {
  return annotationOf(R).drop_front(annotation::Prefix.size());
}

inline std::optional<FunctionRole> roleNamed(llvm::StringRef Name) {
  for (FunctionRole R :
       {FunctionRole::Member, FunctionRole::Untrusted, FunctionRole::Trusted})
    if (nameOf(R) == Name)
      return R;
  return std::nullopt;
}

/// A gate is a member too, but a trusted function is neither.
constexpr bool conflict(FunctionRole A, FunctionRole B) {
  return (A == FunctionRole::Trusted) != (B == FunctionRole::Trusted);
}

/// What can be said of a function besides its role. Each takes an argument.
enum class Property : std::uint8_t { Recover, Allocator, Deallocator, Range };

inline llvm::StringRef annotationOf(Property P) {
  switch (P) {
  case Property::Recover:
    return attr::Recover;
  case Property::Allocator:
    return attr::Allocator;
  case Property::Deallocator:
    return attr::Deallocator;
  case Property::Range:
    break;
  }
  return annotation::Range.drop_back();
}

inline llvm::StringRef nameOf(Property P) {
  return annotationOf(P).drop_front(annotation::Prefix.size());
}

inline std::optional<Property> propertyNamed(llvm::StringRef Name) {
  for (Property P : {Property::Recover, Property::Allocator,
                     Property::Deallocator, Property::Range})
    if (nameOf(P) == Name)
      return P;
  return std::nullopt;
}

} // namespace mvx

#endif
