// The link step, which Clang runs in the place of the linker.
//
// A trial link shows which objects take part, and concatenates their bitcode.
// From that come the variant images and one more object, which the real link
// adds along with the runtime.

#include "tools/link/Explanation.h"
#include "tools/link/Lower.h"
#include "tools/link/Manifest.h"
#include "tools/link/Patches.h"
#include "tools/link/Target.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace mvx;

/// Leaves the host's part of the compartment in the result's module.
static Expected<Merged> buildCompartment(Program &Whole, const Reach &Found,
                                         const Linker &Tools,
                                         Explanation &Explained) {
  if (Found.Gates.empty()) {
    Merged Empty;
    Empty.IR = createModuleLike(*Whole.Units.front().IR, "compartment");
    return Empty;
  }
  Expected<Merged> Compartment = merge(Whole, Found);
  if (!Compartment)
    return Compartment;
  if (Error Failure = optimise(*Compartment, Whole, Tools))
    return Failure;
  Explained.addCallOuts(*Compartment->IR);
  if (Error Failure = makeRequests(*Compartment))
    return Failure;
  Explained.addCoverage(*Compartment);
  Expected<std::string> Bitcode = instrument(*Compartment);
  if (!Bitcode)
    return Bitcode.takeError();
  Expected<BuiltImages> Images = buildImages(*Bitcode, Tools);
  if (!Images)
    return Images.takeError();
  addManifest(*Compartment, *Images);
  addPatchTable(*Compartment);
  return Compartment;
}

static Expected<std::string> saveHostObject(llvm::Module &Host,
                                            const LinkCommand &Command,
                                            const Linker &Tools) {
  if (Error Failure = runPasses(Host, "mvx-marks,verify"))
    return Failure;
  Expected<std::string> Object = compile(Host, Command.FixedAddress);
  return Object ? Tools.save("compartment.o", *Object) : Object.takeError();
}

/// Guards on the heap are sound only if every release goes through free.
static bool canInterposeHeap(const Program &Whole, const LinkCommand &Command) {
  constexpr StringLiteral SideDoors[] = {
      "__libc_free", "__libc_realloc", "free_sized", "free_aligned_sized",
      "dallocx",     "sdallocx",       "rallocx",    "xallocx",
      "sallocx",     "tc_free",        "tc_realloc", "tc_free_sized",
      "mi_free",     "mi_realloc",     "mi_expand"};
  return Command.HasInterpreter && none_of(SideDoors, [&](StringRef Name) {
           return Whole.mentions(Name);
         });
}

static Expected<int> linkOutput(const LinkCommand &Command, const Linker &Tools,
                                const std::string &Object, bool InterposeHeap,
                                ArrayRef<Promotion> Promotions) {
  Arguments Added{Object,
                  "--whole-archive",
                  Tools.library("libmvx-host.a"),
                  "--no-whole-archive",
                  "-T",
                  Tools.library("discard.ld")};
  if (InterposeHeap)
    Added = Added + Arguments{"--whole-archive", Tools.library("libmvx-heap.a"),
                              "--no-whole-archive"};
  int Status = Linker::run(Command.All + Added);
  if (Status != 0 || Promotions.empty() ||
      !sys::fs::is_regular_file(Command.Output))
    return Status;

  std::string WithSymbols = Command.Output;
  if (Command.Unstripped != Command.All) {
    WithSymbols = Tools.scratch("symbols");
    Linker::run(Command.Unstripped + Added + Arguments{"-o", WithSymbols},
                /*Quiet=*/true);
  }
  if (Error Failure = applyPatches(Promotions, Command.Output, WithSymbols)) {
    (void)sys::fs::remove(Command.Output);
    return Failure;
  }
  return 0;
}

static Expected<int> linkProtected(Program &Whole, const LinkCommand &Command,
                                   const Linker &Tools) {
  Expected<Reach> Found = findCompartment(Whole);
  if (!Found)
    return Found.takeError();
  if (Command.AllowsDuplicates && !Found->Gates.empty())
    return createStringError(
        "with -z muldefs, the compartment could run a definition that the "
        "linker drops; link without it");
  std::vector<ListEntry> Entries = readListEntries(Whole);
  warnOfUnmatched(Entries, Whole, !Found->Gates.empty());
  std::vector<LeftOutSlot> LeftOut = findLeftOut(Whole, *Found);
  warnOfLeftOut(LeftOut, Command.Output);
  Explanation Explained;
  Explained.addLeftOut(LeftOut);
  Explained.addLists(Entries);
  if (Error Failure = Explained.addReach(Whole, *Found))
    return Failure;
  std::vector<StaticSlot> Slots;
  if (Command.FixedAddress)
    Slots = findStaticSlots(Whole);

  Expected<Merged> Compartment =
      buildCompartment(Whole, *Found, Tools, Explained);
  if (!Compartment)
    return Compartment.takeError();
  addStaticSlots(*Compartment->IR, Slots);
  Explained.writeTo(*Compartment->IR);
  Expected<std::string> Object =
      saveHostObject(*Compartment->IR, Command, Tools);
  if (!Object)
    return Object.takeError();
  return linkOutput(Command, Tools, *Object, canInterposeHeap(Whole, Command),
                    Compartment->Promotions);
}

static Expected<int> link(ArrayRef<const char *> Words) {
  Expected<LinkCommand> Command = LinkCommand::parse(Words.drop_front());
  if (!Command)
    return Command.takeError();
  if (Command->Relocatable)
    return Linker::run(Command->All);
  Linker Tools(Words.front());
  if (Error Failure = Tools.open())
    return Failure;

  // The runtime is missing here. Real errors come again in the real link, and
  // without it no object that has bitcode can be linked.
  std::string TrialPath = Tools.scratch("trial");
  Linker::run(Command->Unstripped +
                  Arguments{"--noinhibit-exec", "--no-fatal-warnings",
                            "--unresolved-symbols=ignore-all", "--strip-debug",
                            "--build-id=none", "-o", TrialPath},
              /*Quiet=*/true);
  if (!sys::fs::exists(TrialPath))
    return Linker::run(Command->All);
  Expected<Linked> Trial = Linked::open(TrialPath);
  if (!Trial)
    return Trial.takeError();

  LLVMContext Context;
  reportDiagnostics(Context);
  Expected<Program> Whole = Program::read(*Trial, *Command, Context);
  if (!Whole)
    return Whole.takeError();
  if (Whole->Units.empty())
    return Linker::run(Command->All);
  return linkProtected(*Whole, *Command, Tools);
}

int main(int Count, const char **Words) {
  InitLLVM Initialised(Count, Words);
  InitializeNativeTarget();
  InitializeNativeTargetAsmParser();
  InitializeNativeTargetAsmPrinter();
  Expected<int> Status = link(ArrayRef(Words, Count));
  if (Status)
    return *Status;
  WithColor::error(errs(), "mvx") << toString(Status.takeError()) << '\n';
  return 1;
}
