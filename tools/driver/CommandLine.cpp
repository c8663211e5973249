// Answers the few questions that the driver has about a Clang command line.
// Mistakes in Clang's own options are left for Clang to report.

#include "tools/driver/CommandLine.h"
#include "clang/Driver/Options.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;
using namespace mvx;
using namespace clang::driver::options;

static bool isOwnFlag(const opt::Arg &A) {
  if (!A.getOption().matches(OPT_UNKNOWN))
    return false;
  StringRef Word = A.getValue();
  return Word.starts_with("-fmvx") || Word.starts_with("-fno-mvx");
}

Expected<CommandLine> CommandLine::parse(ArrayRef<const char *> Words,
                                         BumpPtrAllocator &Storage) {
  SmallVector<const char *> Expanded(Words);
  if (Error E = cl::ExpansionContext(Storage, cl::TokenizeGNUCommandLine)
                    .expandResponseFiles(Expanded))
    return E;

  unsigned MissingIndex = 0;
  unsigned MissingCount = 0;
  CommandLine Line(clang::driver::getDriverOptTable().ParseArgs(
      Expanded, MissingIndex, MissingCount, opt::Visibility(ClangOption)));
  for (const opt::Arg *A : Line.Args) {
    if (!isOwnFlag(*A))
      continue;
    StringRef Word = A->getValue();
    if (Word == "-fmvx-partition")
      Line.Partition = true;
    else if (Word == "-fno-mvx-partition")
      Line.Partition = false;
    else if (Word.starts_with("-fmvx-list=") && Word != "-fmvx-list=")
      Line.Lists.push_back(Word.split('=').second.str());
    else
      return createStringError("unknown argument '" + Word +
                               "'; use -fmvx-partition, -fno-mvx-partition "
                               "or -fmvx-list=FILE");
  }
  return Line;
}

bool CommandLine::onlyPreprocesses() const {
  return Args.hasArgNoClaim(OPT_E) && !Args.hasArgNoClaim(OPT_M, OPT_MM);
}

static bool holdsBitcodeSection(StringRef Path) {
  // Reading a pipe would take its contents away from Clang.
  if (!sys::fs::is_regular_file(Path))
    return false;
  auto File = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!File)
    return false;
  StringRef Bytes = (*File)->getBuffer();
  constexpr size_t ElfTypeOffset = 16;
  bool IsObject = Bytes.starts_with("\177ELF") &&
                  Bytes.substr(ElfTypeOffset).starts_with("\1");
  return (IsObject || Bytes.starts_with("!<arch>\n")) &&
         Bytes.contains(".mvx.bitcode");
}

bool CommandLine::linksProtectedObjects() const {
  if (Args.hasArgNoClaim(OPT_c, OPT_S, OPT_E, OPT_M, OPT_MM, OPT_fsyntax_only))
    return false;
  return any_of(
      Args.filtered(OPT_INPUT, OPT__DASH_DASH, OPT_Wl_COMMA, OPT_Xlinker),
      [](const opt::Arg *A) {
        return any_of(A->getValues(), holdsBitcodeSection);
      });
}

static Error unsupported(const Twine &Flag, StringRef Reason) {
  return createStringError("'" + Flag + "' cannot be used with protection: " +
                           Reason + "; remove it, or add -fno-mvx-partition");
}

static Error checkTarget(const opt::ArgList &Args) {
  constexpr StringLiteral Reason = "only x86-64 Linux is supported";
  if (const opt::Arg *A = Args.getLastArg(OPT_target)) {
    Triple Target(Triple::normalize(A->getValue()));
    if (Target.getArch() != Triple::x86_64 || !Target.isOSLinux() ||
        Target.isX32())
      return unsupported(A->getAsString(Args), Reason);
  }
  const opt::Arg *Width = Args.getLastArg(OPT_m16, OPT_m32, OPT_mx32, OPT_m64);
  if (Width && !Width->getOption().matches(OPT_m64))
    return unsupported(Width->getSpelling(), Reason);
  return Error::success();
}

static Error checkSanitizers(const opt::ArgList &Args) {
  SmallSetVector<StringRef, 4> Enabled;
  for (const opt::Arg *A :
       Args.filtered(OPT_fsanitize_EQ, OPT_fno_sanitize_EQ)) {
    for (StringRef Name : A->getValues()) {
      if (A->getOption().matches(OPT_fsanitize_EQ))
        Enabled.insert(Name);
      else if (Name == "all")
        Enabled.clear();
      else
        Enabled.remove(Name);
    }
  }
  for (StringRef Name :
       {"address", "hwaddress", "thread", "memory", "dataflow", "safe-stack"})
    if (Enabled.contains(Name))
      return unsupported("-fsanitize=" + Name,
                         "it keeps memory that variants cannot reach");
  return Error::success();
}

Error CommandLine::checkSupported() const {
  if (Args.getNumInputArgStrings() &&
      StringRef(Args.getArgString(0)).starts_with("-cc1"))
    return unsupported(Args.getArgString(0), "it bypasses the driver");
  if (Args.hasFlagNoClaim(OPT_fsplit_stack, OPT_fno_split_stack, false))
    return unsupported("-fsplit-stack", "variants have stacks of their own");
  if (Error E = checkTarget(Args))
    return E;
  return checkSanitizers(Args);
}

std::vector<std::string> CommandLine::forwarded(bool UsesLinkStep) const {
  std::vector<bool> Dropped(Args.getNumInputArgStrings());
  for (const opt::Arg *A : Args) {
    bool ChoosesLinker = A->getOption().matches(OPT_fuse_ld_EQ) ||
                         A->getOption().matches(OPT_ld_path_EQ);
    if (isOwnFlag(*A) || (UsesLinkStep && ChoosesLinker))
      Dropped[A->getIndex()] = true;
  }
  std::vector<std::string> Words;
  for (unsigned I = 0; I != Dropped.size(); ++I)
    if (!Dropped[I])
      Words.emplace_back(Args.getArgString(I));
  return Words;
}
