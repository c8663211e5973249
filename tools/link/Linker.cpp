// Reads the options that matter to the link step, and runs lld.

#include "tools/link/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx {

Arguments operator+(Arguments Left, const Arguments &Right) {
  append_range(Left, Right);
  return Left;
}

Expected<LinkCommand> LinkCommand::parse(ArrayRef<const char *> Given) {
  BumpPtrAllocator Memory;
  SmallVector<const char *> Words(Given);
  if (Error Failure = cl::ExpansionContext(Memory, cl::TokenizeGNUCommandLine)
                          .expandResponseFiles(Words))
    return Failure;

  LinkCommand Command;
  // GNU ld, which the build was written for, allows this; lld does not.
  Command.All = Command.Unstripped = {"--undefined-version"};
  for (size_t I = 0; I < Words.size(); ++I) {
    StringRef Word = Words[I];
    StringRef Next = I + 1 < Words.size() ? Words[I + 1] : "";
    StringRef Option = Word.starts_with("--") ? Word.drop_front() : Word;
    if (Option == "-o" || Option == "-output")
      Command.Output = Next;
    else if (Option.consume_front("-output="))
      Command.Output = Option;
    else if (Option == "-wrap")
      Command.Wrapped.insert(Next);
    else if (Option.consume_front("-wrap="))
      Command.Wrapped.insert(Option);
    else if (is_contained({"-r", "-i", "-relocatable"}, Option))
      Command.Relocatable = true;
    else if (is_contained({"-pie", "-shared", "-Bshareable"}, Option))
      Command.FixedAddress = false;
    else if (is_contained(
                 {"muldefs", "-zmuldefs", "-allow-multiple-definition"},
                 Option))
      Command.AllowsDuplicates = true;
    else if (Option == "-no-pie")
      Command.FixedAddress = true;
    else if (Option.starts_with("-dynamic-linker"))
      Command.HasInterpreter = true;
    else if (Option == "-no-dynamic-linker")
      Command.HasInterpreter = false;
    Command.All.emplace_back(Word);
    if (!is_contained({"-s", "-strip-all", "-x", "-discard-all"}, Option))
      Command.Unstripped.emplace_back(Word);
  }
  return Command;
}

Expected<Linked> Linked::open(StringRef Path) {
  Linked Opened;
  if (Error Failure =
          object::ObjectFile::createObjectFile(Path).moveInto(Opened.File))
    return createFileError(Path, std::move(Failure));
  return Opened;
}

Expected<StringRef> Linked::section(StringRef Name) const {
  for (object::SectionRef Each : file().sections())
    if (expectedToOptional(Each.getName()) == Name)
      return Each.getContents();
  return "";
}

Linker::Linker(const char *Program) {
  Libraries =
      sys::path::parent_path(sys::fs::getMainExecutable(Program, nullptr));
  sys::path::append(Libraries, "..", "..", "lib", "mvx");
}

Linker::~Linker() {
  if (!Scratch.empty())
    (void)sys::fs::remove_directories(Scratch);
}

Error Linker::open() {
  return errorCodeToError(sys::fs::createUniqueDirectory("mvx-link", Scratch));
}

std::string Linker::scratch(const Twine &Name) const {
  return (Scratch + "/" + Name).str();
}

std::string Linker::library(const Twine &Name) const {
  return (Libraries + "/" + Name).str();
}

Expected<std::string> Linker::save(const Twine &Name, StringRef Bytes) const {
  std::string Path = scratch(Name);
  if (Error Failure = writeToOutput(Path, [&](raw_ostream &Out) {
        Out << Bytes;
        return Error::success();
      }))
    return Failure;
  return Path;
}

int Linker::run(const Arguments &Given, bool Quiet) {
  constexpr StringLiteral Program = MVX_LLVM_BIN_DIR "/ld.lld";
  // The options may have come in a file because they were too many.
  int Descriptor = -1;
  SmallString<128> Path;
  if (std::error_code Failure =
          sys::fs::createTemporaryFile("mvx-link", "rsp", Descriptor, Path)) {
    WithColor::error(errs(), "mvx") << Failure.message() << '\n';
    return 1;
  }
  FileRemover Remover(Path);
  {
    raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
    for (const std::string &Word : Given) {
      sys::printArg(Out, Word, /*Quote=*/true);
      Out << '\n';
    }
  }
  std::optional<StringRef> Sink;
  if (Quiet)
    Sink = "";
  std::string Failure;
  int Status = sys::ExecuteAndWait(Program, {Program, ("@" + Path).str()}, {},
                                   {std::nullopt, Sink, Sink}, 0, 0, &Failure);
  if (Status < 0)
    WithColor::error(errs(), "mvx") << Program << ": " << Failure << '\n';
  return Status < 0 ? 1 : Status;
}

} // namespace mvx
