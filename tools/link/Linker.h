// The linker's command line, and the runs of lld that the link step makes.

#ifndef MVX_TOOLS_LINK_LINKER_H
#define MVX_TOOLS_LINK_LINKER_H

#include "llvm/ADT/StringSet.h"
#include "llvm/Object/ELFObjectFile.h"

#include <string>
#include <vector>

namespace mvx {

using Arguments = std::vector<std::string>;

struct LinkCommand {
  static llvm::Expected<LinkCommand> parse(llvm::ArrayRef<const char *> Words);

  Arguments All;
  Arguments Unstripped; ///< Without the options that drop symbols.
  std::string Output = "a.out";
  llvm::StringSet<> Wrapped;
  bool Relocatable = false;
  bool AllowsDuplicates = false;
  bool FixedAddress = true;
  bool HasInterpreter = false; ///< It is a dynamically linked executable.
};

/// A linked file, open for reading.
class Linked {
public:
  static llvm::Expected<Linked> open(llvm::StringRef Path);

  const llvm::object::ELFObjectFileBase &file() const {
    return llvm::cast<llvm::object::ELFObjectFileBase>(*File.getBinary());
  }
  /// Empty if there is no such section.
  llvm::Expected<llvm::StringRef> section(llvm::StringRef Name) const;

private:
  llvm::object::OwningBinary<llvm::object::ObjectFile> File;
};

/// Runs lld, and owns a folder for what is only needed meanwhile.
class Linker {
public:
  explicit Linker(const char *Program);
  Linker(const Linker &) = delete;
  Linker &operator=(const Linker &) = delete;
  ~Linker();

  llvm::Error open();
  std::string scratch(const llvm::Twine &Name) const;
  /// Of a file that is installed with the link step.
  std::string library(const llvm::Twine &Name) const;
  llvm::Expected<std::string> save(const llvm::Twine &Name,
                                   llvm::StringRef Bytes) const;

  /// Returns lld's exit status.
  static int run(const Arguments &Given, bool Quiet = false);

private:
  llvm::SmallString<128> Libraries;
  llvm::SmallString<128> Scratch;
};

Arguments operator+(Arguments Left, const Arguments &Right);

} // namespace mvx

#endif
