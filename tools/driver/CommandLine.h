// A Clang command line, with the driver's own flags taken out of it.

#ifndef MVX_TOOLS_DRIVER_COMMANDLINE_H
#define MVX_TOOLS_DRIVER_COMMANDLINE_H

#include "llvm/Option/ArgList.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"
#include <optional>
#include <string>
#include <vector>

namespace mvx {

class CommandLine {
public:
  /// Expands response files into \p Storage, and reads \p Words with Clang's
  /// option table, so that an option's value is never taken for an option.
  static llvm::Expected<CommandLine> parse(llvm::ArrayRef<const char *> Words,
                                           llvm::BumpPtrAllocator &Storage);

  /// The last of -fmvx-partition and -fno-mvx-partition.
  std::optional<bool> partition() const { return Partition; }
  llvm::ArrayRef<std::string> lists() const { return Lists; }

  /// Whether Clang will write preprocessed source.
  bool onlyPreprocesses() const;

  /// Whether Clang will link an object or archive that has embedded bitcode.
  bool linksProtectedObjects() const;

  /// Fails on an option that protected code cannot be built with.
  llvm::Error checkSupported() const;

  /// The words for Clang. A choice of linker would bypass the link step, so it
  /// is left out if \p UsesLinkStep.
  std::vector<std::string> forwarded(bool UsesLinkStep) const;

private:
  explicit CommandLine(llvm::opt::InputArgList Args) : Args(std::move(Args)) {}

  llvm::opt::InputArgList Args;
  std::optional<bool> Partition;
  std::vector<std::string> Lists;
};

} // namespace mvx

#endif
