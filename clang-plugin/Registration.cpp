// Runs when the plugin is loaded. Clang loads a plugin for any release
// unchecked and would crash in it later, so the check is here.

#include "clang-plugin/Registration.h"
#include "llvm/Config/llvm-config.h"
#include <cstdio>
#include <cstdlib>
#include <string>

namespace clang {
/// Null under `opt`.
[[gnu::weak]] std::string getClangFullVersion();
} // namespace clang

[[gnu::constructor]] static void registerWithClang() {
  if (!clang::getClangFullVersion)
    return;
  std::string Found = clang::getClangFullVersion();
  std::string Needed = "clang version " + std::to_string(LLVM_VERSION_MAJOR) +
                       "." + std::to_string(LLVM_VERSION_MINOR);
  if (Found.find(Needed + ".") == std::string::npos) {
    std::fprintf(stderr,
                 "error: the PMVX plugin needs %s, not %s; compile with "
                 "mvx-clang\n",
                 Needed.c_str(), Found.c_str());
    std::_Exit(EXIT_FAILURE);
  }
  mvx::registerAttributes();
  mvx::registerAnnotator();
}
