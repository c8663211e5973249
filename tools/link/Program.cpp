// Reads the units of a trial link, and resolves names as the linker did.

#include "tools/link/Program.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Unit.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace mvx {

std::string sourceName(StringRef Symbol) {
  return demangle(
      GlobalValue::dropLLVMManglingEscape(Symbol).split(".mvx.").first);
}

static Expected<std::vector<Unit>> readUnits(StringRef Section,
                                             LLVMContext &Context) {
  std::vector<Unit> Units;
  DenseMap<u64, size_t> Known;
  while (!Section.empty()) {
    UnitHeader Header;
    if (Section.size() >= sizeof(Header))
      Header = loadUnaligned<UnitHeader>(Section.data());
    Section = Section.substr(sizeof(Header));
    if (Header.Magic != UnitHeader::ExpectedMagic || Header.Size == 0 ||
        Header.Size > Section.size())
      return createStringError("an object's " + UnitSection +
                               " section is damaged; compile it again");
    if (Header.Version != ProtocolVersion)
      return createStringError(
          "an object was compiled by another version of PMVX (format " +
          Twine(Header.Version) + ", not " + Twine(ProtocolVersion) +
          "); compile all objects again");
    MemoryBufferRef Bitcode(Section.take_front(Header.Size), UnitSection);
    Section = Section.drop_front(Header.Size);

    auto [Entry, IsNew] = Known.try_emplace(Header.Identity, Units.size());
    if (!IsNew) {
      Units[Entry->second].LinkedTwice = true;
      continue;
    }
    Units.push_back({nullptr, Header.Identity});
    if (Error Failure =
            getLazyBitcodeModule(Bitcode, Context).moveInto(Units.back().IR))
      return Failure;
  }
  return Units;
}

/// Renames references as `--wrap` did. The linker will do that again to the
/// names in the generated object, so only definitions may be looked up by them.
static void applyWraps(llvm::Module &IR, const StringSet<> &Wrapped) {
  for (StringRef Name : Wrapped.keys()) {
    Function *Original = IR.getFunction(Name);
    if (!Original || !Original->isDeclaration())
      continue;
    std::string Wrapper = ("__wrap_" + Name).str();
    if (Function *Known = IR.getFunction(Wrapper))
      Original->replaceAllUsesWith(Known);
    else
      Original->setName(Wrapper);
  }
}

Expected<Program> Program::read(const Linked &Trial, const LinkCommand &Command,
                                LLVMContext &Context) {
  StringRef Section;
  Program Read;
  if (Error Failure = Trial.section(UnitSection).moveInto(Section))
    return Failure;
  if (Error Failure = readUnits(Section, Context).moveInto(Read.Units))
    return Failure;

  StringSet<> Strong;
  for (object::ELFSymbolRef Symbol : Trial.file().symbols())
    if (Symbol.getBinding() == ELF::STB_GLOBAL &&
        !(cantFail(Symbol.getFlags()) & object::SymbolRef::SF_Undefined))
      Strong.insert(cantFail(Symbol.getName()));
  for (Unit &Each : Read.Units) {
    applyWraps(*Each.IR, Command.Wrapped);
    Read.index(*Each.IR, Strong);
  }
  for (StringRef Name : Command.Wrapped.keys())
    if (GlobalValue *Real = Read.Definitions.lookup(Name))
      Read.Definitions[("__real_" + Name).str()] = Real;
  if (Error Failure = Read.checkDeclaredGates(Strong))
    return Failure;
  return Read;
}

void Program::index(llvm::Module &IR, const StringSet<> &Strong) {
  for (GlobalValue &Symbol : IR.global_values()) {
    if (Symbol.hasLocalLinkage())
      continue;
    StringRef Name = Symbol.getName();
    Mentioned.insert(Name);
    if (auto *F = dyn_cast<Function>(&Symbol)) {
      if (F->hasFnAttribute(attr::Trusted))
        Trusted.insert(Name);
      if (F->hasFnAttribute(attr::AddressTaken))
        AddressTaken.insert(Name);
    }
    if (Symbol.isDeclarationForLinker() ||
        (Symbol.hasWeakAnyLinkage() && Strong.contains(Name)))
      continue;
    GlobalValue *&Chosen = Definitions[Name];
    if (!Chosen || (Chosen->isWeakForLinker() && !Symbol.isWeakForLinker()))
      Chosen = &Symbol;
  }
}

/// A function that one unit takes for a gate must be one.
Error Program::checkDeclaredGates(const StringSet<> &Defined) const {
  for (const Unit &Each : Units)
    for (Function &F : *Each.IR) {
      if (!F.hasFnAttribute(attr::Untrusted) && !F.hasFnAttribute(attr::Gate))
        continue;
      auto *Definition = dyn_cast_or_null<Function>(definitionOf(F));
      if (Definition ? Definition->hasFnAttribute(attr::Gate)
                     : !Defined.contains(F.getName()))
        continue;
      return createStringError(
          Each.IR->getSourceFileName() + ": '" + sourceName(F.getName()) +
          "' is mvx_untrusted here, but the definition that is linked " +
          (Definition ? "(in " + Definition->getParent()->getSourceFileName() +
                            ") is not; let it see the attribute"
                      : "was compiled without -fmvx-partition; compile it "
                        "with mvx-clang"));
    }
  return Error::success();
}

GlobalObject *Program::definitionOf(GlobalValue &Symbol) const {
  GlobalValue *Chosen =
      Symbol.hasLocalLinkage() ? &Symbol : Definitions.lookup(Symbol.getName());
  if (auto *Alias = dyn_cast_or_null<GlobalAlias>(Chosen)) {
    GlobalObject *Target = Alias->getAliaseeObject();
    return Target ? definitionOf(*Target) : nullptr;
  }
  return cast_or_null<GlobalObject>(Chosen);
}

bool Program::isTrusted(const Function &F) const {
  return F.hasFnAttribute(attr::Trusted) ||
         (!F.hasLocalLinkage() && Trusted.contains(F.getName()));
}

bool Program::isAddressTaken(const Function &F) const {
  return F.hasFnAttribute(attr::AddressTaken) ||
         (!F.hasLocalLinkage() && AddressTaken.contains(F.getName()));
}

} // namespace mvx
