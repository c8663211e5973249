// The `mvx` command: reads the command line and runs a subcommand.

#include "tools/mvx/Explain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mvx;

static cl::OptionCategory Options("Options");

static cl::SubCommand
    Explain("explain", "Show what is in a program's compartment, and why");
static cl::list<std::string>
    Operands(cl::Positional, cl::sub(Explain), cl::cat(Options),
             cl::desc("PROGRAM [FUNCTION] | --list=FILE PROGRAM..."));
static cl::opt<bool> AsJSON("json", cl::sub(Explain), cl::cat(Options),
                            cl::desc("Print JSON"));
static cl::list<std::string>
    Lists("list", cl::sub(Explain), cl::cat(Options), cl::value_desc("FILE"),
          cl::desc("Fail unless each entry of FILE matched in some PROGRAM"));

static Error explainLists() {
  if (AsJSON)
    return createStringError("--list has no JSON form; see \"list_entries\" in "
                             "'mvx explain --json PROGRAM'");
  std::vector<Decisions> Programs;
  for (const std::string &Path : Operands)
    if (Error Failure = Decisions::read(Path).moveInto(Programs.emplace_back()))
      return Failure;
  return checkLists(Lists, Programs, outs());
}

static Error explain() {
  if (Operands.empty() || (Lists.empty() && Operands.size() > 2))
    return createStringError("expected 'mvx explain PROGRAM [FUNCTION]' or "
                             "'mvx explain --list FILE PROGRAM...'");
  if (!Lists.empty())
    return explainLists();
  Expected<Decisions> Decided = Decisions::read(Operands[0]);
  if (!Decided)
    return Decided.takeError();
  if (Operands.size() == 2)
    return explainFunction(*Decided, Operands[1], AsJSON, outs());
  if (AsJSON)
    outs() << formatv("{0:2}\n", Decided->Document);
  else
    printOverview(*Decided, outs());
  return Error::success();
}

int main(int Count, const char **Words) {
  InitLLVM Initialised(Count, Words);
  cl::HideUnrelatedOptions(Options);
  cl::SetVersionPrinter(
      [](raw_ostream &Out) { Out << "mvx (PMVX) " MVX_VERSION "\n"; });
  cl::ParseCommandLineOptions(Count, Words,
                              "inspects programs built with mvx-clang\n");

  int Status = 0;
  handleAllErrors(
      Explain ? explain() : createStringError("no command; try 'mvx --help'"),
      [&](const ErrorInfoBase &Failure) {
        WithColor::error(errs(), "mvx") << Failure.message() << '\n';
        Status = 1;
      });
  return Status;
}
