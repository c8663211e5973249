// The compiler driver. Stock Clang cannot learn a flag, so this program takes
// out the -fmvx flags, adds what they stand for, and becomes Clang.
//
// As bin/mvx-clang it protects by default. As libexec/mvx/clang it waits for
// -fmvx-partition. A name that ends in ++ selects C++.

#include "tools/driver/CommandLine.h"
#include "tools/driver/Protection.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/WithColor.h"
#include <cerrno>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace mvx;

namespace {
/// What follows from the name and place of this executable.
struct Installation {
  explicit Installation(const char *Argv0)
      : Self(sys::fs::getMainExecutable(Argv0, nullptr)),
        OnByDefault(sys::path::filename(sys::path::parent_path(Self)) != "mvx"),
        Clang(MVX_LLVM_BIN_DIR "/clang") {
    Root = sys::path::parent_path(sys::path::parent_path(Self));
    if (!OnByDefault)
      Root = sys::path::parent_path(Root).str();
    if (Self.ends_with("++") || StringRef(Argv0).ends_with("++"))
      Clang += "++";
  }

  std::string Self;
  bool OnByDefault;
  std::string Clang;
  std::string Root;
};
} // namespace

constexpr StringLiteral ToolName = "mvx-clang";

static Error checkUnusedLists(const CommandLine &Line) {
  if (Line.lists().empty())
    return Error::success();
  if (!Line.partition().has_value())
    return createStringError("-fmvx-list has no effect while protection is "
                             "off; add -fmvx-partition");
  // One file may opt out of the flags of a whole build.
  WithColor::warning(errs(), ToolName)
      << "-fmvx-list has no effect with -fno-mvx-partition\n";
  return Error::success();
}

static Expected<std::vector<std::string>>
clangArguments(const CommandLine &Line, const Installation &Here) {
  bool Protects = Line.partition().value_or(Here.OnByDefault);
  if (Error E = Protects ? Line.checkSupported() : checkUnusedLists(Line))
    return E;
  // libtool drops the flags that it does not know from a link.
  bool UsesLinkStep = Protects || (!Line.partition().has_value() &&
                                   Line.linksProtectedObjects());
  std::vector<std::string> Forwarded = Line.forwarded(UsesLinkStep);
  if (!Forwarded.empty() && Forwarded.front().starts_with("-cc1"))
    return Forwarded;

  // Which of these a job uses is left to Clang, which must not warn of the
  // rest.
  std::vector<std::string> Words = {"--start-no-unused-arguments", "-isystem",
                                    Here.Root + "/lib/mvx/include"};
  if (Protects) {
    Expected<std::vector<std::string>> Flags = compileFlags(Line, Here.Root);
    if (!Flags)
      return Flags.takeError();
    append_range(Words, *Flags);
  }
  if (UsesLinkStep)
    append_range(Words, linkFlags(Here.Root));
  Words.emplace_back("--end-no-unused-arguments");
  append_range(Words, Forwarded);
  return Words;
}

/// Writes a response file that has no name, since nobody is left to remove it
/// after exec, and returns the argument that reads it.
static Expected<std::string> writeResponseFile(ArrayRef<std::string> Words) {
  int Descriptor = memfd_create("mvx-arguments", 0);
  if (Descriptor < 0)
    return createFileError("response file", errnoAsErrorCode());
  raw_fd_ostream File(Descriptor, /*shouldClose=*/false);
  for (const std::string &Word : Words) {
    sys::printArg(File, Word, /*Quote=*/true);
    File << '\n';
  }
  return "@/proc/self/fd/" + std::to_string(Descriptor);
}

static Error becomeClang(const Installation &Here,
                         std::vector<std::string> Words) {
  if (sys::fs::equivalent(Here.Clang, Here.Self))
    return createStringError(Here.Clang + " is this driver; reinstall Clang");
  SmallVector<StringRef> Views(Words.begin(), Words.end());
  if (!sys::commandLineFitsWithinSystemLimits(Here.Clang, Views)) {
    Expected<std::string> Argument = writeResponseFile(Words);
    if (!Argument)
      return Argument.takeError();
    Words = {*Argument};
  }

  Words.insert(Words.begin(), Here.Clang);
  std::vector<char *> Argv;
  Argv.reserve(Words.size() + 1);
  for (std::string &Word : Words)
    Argv.push_back(Word.data());
  Argv.push_back(nullptr);
  execv(Argv.front(), Argv.data());
  return createStringError("cannot run " + Here.Clang + ": " +
                           errnoAsErrorCode().message() + "; install Clang 19");
}

int main(int Argc, char **Argv) {
  ExitOnError Check((ToolName + ": error: ").str());
  Installation Here(Argv[0]);
  BumpPtrAllocator Storage;
  CommandLine Line =
      Check(CommandLine::parse({Argv + 1, Argv + Argc}, Storage));
  Check(becomeClang(Here, Check(clangArguments(Line, Here))));
}
