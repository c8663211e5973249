// Builds the flags that load the plugin, hand it the lists, and tell build
// systems and caches that an object depends on both.

#include "tools/driver/Protection.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace mvx;

namespace {
struct Lists {
  /// Real paths, by which the link step knows the same list in two objects.
  std::vector<std::string> Paths;
  std::string Contents;
};
} // namespace

static Expected<Lists> readLists(ArrayRef<std::string> Names) {
  Lists Result;
  for (const std::string &Name : Names) {
    auto Unreadable = [&](std::error_code Code) {
      return createStringError("cannot read the list '" + Name +
                               "': " + Code.message() +
                               "; give -fmvx-list a file, by its absolute path "
                               "if the build changes directory");
    };
    SmallString<128> Path;
    if (std::error_code Code = sys::fs::real_path(Name, Path))
      return Unreadable(Code);
    // The plugin reads it again, and would find a pipe empty.
    if (!sys::fs::is_regular_file(Path) && Path != "/dev/null")
      return Unreadable(std::make_error_code(std::errc::invalid_argument));
    if (is_contained(Result.Paths, Path))
      continue;
    auto File = MemoryBuffer::getFile(Path);
    if (!File)
      return Unreadable(File.getError());
    Result.Paths.emplace_back(Path);
    Result.Contents += (*File)->getBuffer();
    Result.Contents += '\0';
  }
  return Result;
}

/// Stands for the plugin's contents, which would take too long to hash.
static std::string stamp(StringRef Path) {
  sys::fs::file_status Status;
  if (sys::fs::status(Path, Status))
    return "";
  return utostr(Status.getSize()) + " " +
         itostr(Status.getLastModificationTime().time_since_epoch().count());
}

/// Sets the macros that hidden-inputs.inc reads, and includes it.
static void nameHiddenInputs(std::vector<std::string> &Flags, StringRef Root,
                             ArrayRef<std::string> Inputs, uint64_t Digest) {
  Flags.push_back("-D__MVX_INPUTS=" + utostr(Inputs.size()));
  for (auto [Index, Path] : enumerate(Inputs)) {
    raw_string_ostream Flag(Flags.emplace_back());
    Flag << "-D__MVX_INPUT_" << Index + 1 << "=\"";
    Flag.write_escaped(Path) << '"';
  }
  constexpr unsigned Pieces = 4;
  constexpr uint64_t LastC89Line = 32767;
  for (unsigned I = 0; I != Pieces; ++I, Digest /= LastC89Line)
    Flags.push_back("-D__MVX_DIGEST_" + utostr(I) + "=" +
                    utostr(Digest % LastC89Line + 1));
  // A plain -include would stop Clang from looking for a precompiled header.
  Flags.insert(Flags.end(), {"-Xclang", "-include", "-Xclang",
                             (Root + "/lib/mvx/hidden-inputs.inc").str()});
}

Expected<std::vector<std::string>> mvx::compileFlags(const CommandLine &Line,
                                                     StringRef Root) {
  Expected<Lists> Given = readLists(Line.lists());
  if (!Given)
    return Given.takeError();

  std::string Plugin = (Root + "/lib/mvx/MVXPlugin.so").str();
  std::vector<std::string> Flags = {
      "-fplugin=" + Plugin, "-fpass-plugin=" + Plugin,
      // Clang refuses a precompiled header in which this had another value.
      "-D__MVX_LISTS__=0x" + utohexstr(xxh3_64bits(Given->Contents)),
      // Asking for remarks, here from no pass, keeps source locations in the
      // IR without emitting DWARF. Reports need them.
      "-Xclang", "-Rpass=^$",
      // Reports name the local that was overrun.
      "-fno-discard-value-names"};
  for (const std::string &Path : Given->Paths)
    Flags.insert(Flags.end(), {"-fplugin-arg-mvx-list=" + Path, "-Xclang",
                               "-fdepfile-entry=" + Path});

  if (Line.onlyPreprocesses()) {
    Given->Paths.push_back(Plugin);
    nameHiddenInputs(Flags, Root, Given->Paths,
                     xxh3_64bits(Given->Contents + stamp(Plugin)));
  }
  return Flags;
}

std::vector<std::string> mvx::linkFlags(StringRef Root) {
  // -fuse-ld tells Clang which dialect the link step speaks.
  return {"-fuse-ld=lld", ("--ld-path=" + Root + "/libexec/mvx/ld").str()};
}
