// What an attribute or an entry of a list makes of a function.

#ifndef MVX_CLANG_PLUGIN_ROLE_H
#define MVX_CLANG_PLUGIN_ROLE_H

#include "llvm-passes/Annotations.h"
#include "llvm-passes/Names.h"
#include "llvm/ADT/STLExtras.h"
#include <cstdint>
#include <optional>

namespace mvx {

enum class Role : std::uint8_t { Member, Untrusted, Trusted };

/// The annotation, and later the IR attribute, that stands for \p R.
constexpr llvm::StringRef annotationOf(Role R) {
  switch (R) {
  case Role::Member:
    return attr::Member;
  case Role::Untrusted:
    return attr::Untrusted;
  case Role::Trusted:
    break;
  }
  return attr::Trusted;
}

/// The name in a list, and after `mvx_` in the source.
inline llvm::StringRef nameOf(Role R) {
  return annotationOf(R).drop_front(annotation::Prefix.size());
}

inline std::optional<Role> roleNamed(llvm::StringRef Name) {
  for (Role R : {Role::Member, Role::Untrusted, Role::Trusted})
    if (nameOf(R) == Name)
      return R;
  return std::nullopt;
}

/// Whether \p Name is reserved for an annotation that does not exist yet.
inline bool isUnsupportedRole(llvm::StringRef Name) {
  return llvm::is_contained({"recover", "allocator", "deallocator"}, Name);
}

/// A gate is a member too, but a trusted function is neither.
constexpr bool conflict(Role A, Role B) {
  return (A == Role::Trusted) != (B == Role::Trusted);
}

} // namespace mvx

#endif
