// Decides the role of each function and global from its attributes and the
// lists, and annotates it before Clang generates its code.
//
// A declaration is annotated when it is first used and again when it is
// defined, since either may come first. What is added here is marked implicit
// and is worked out afresh each time; what the user wrote is never changed.

#include "clang-plugin/Attributes.h"
#include "clang-plugin/List.h"
#include "clang-plugin/PointerLists.h"
#include "clang-plugin/Registration.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Mangle.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace mvx;

namespace {

/// An attribute or an entry that says something of a declaration.
struct Origin {
  StringRef Name;
  Specificity Rank;
  SourceLocation Place;
  ListEntry *Entry = nullptr;

  std::string describe() const {
    if (!Entry)
      return ("'mvx_" + Name + "'").str();
    return ("'" + Entry->Text + "' (" + Entry->File + ":" + Twine(Entry->Line) +
            ")")
        .str();
  }
};

struct Claim : Origin {
  FunctionRole Given;
};

struct PropertyClaim : Origin {
  StatedProperty Stated;
};

class Annotator : public ASTConsumer, public ASTMutationListener {
public:
  Annotator(CompilerInstance &Compiler, ArrayRef<std::string> ListPaths);

  ASTMutationListener *GetASTMutationListener() override { return this; }
  void DeclarationMarkedUsed(const Decl *D) override {
    // The declarations around it may be half parsed, so this has to wait.
    enqueue(const_cast<Decl *>(D));
  }
  void HandleInlineFunctionDefinition(FunctionDecl *F) override { enqueue(F); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *Variable) override {
    HandleTopLevelDecl(DeclGroupRef(Variable));
  }
  void HandleVTable(CXXRecordDecl * /*Class*/) override { annotatePending(); }
  bool HandleTopLevelDecl(DeclGroupRef Group) override;
  void HandleTranslationUnit(ASTContext &Context) override;

private:
  void enqueue(Decl *D);
  void enqueueDefinitions(Decl *D);
  void annotatePending();
  void annotateFunction(FunctionDecl &F);
  void annotateVariable(VarDecl &Variable);

  std::string symbolOf(GlobalDecl D);
  SmallVector<std::string> namesOf(const NamedDecl &D);
  SmallVector<ListEntry *> entriesFor(const FunctionDecl &F);
  std::optional<Claim> decide(const FunctionDecl &F);
  void checkFeasible(const FunctionDecl &F, const Claim &Winner);
  SmallVector<PropertyClaim> propertyClaims(const FunctionDecl &F, bool IsGate);
  SmallVector<ResolvedProperty>
  resolveProperties(const FunctionDecl &F, std::optional<FunctionRole> Given);
  void refuse(const FunctionDecl &F, const Origin &Cause, StringRef Why);
  void checkPrecompiledHeader();
  void emitUnitVariable(ASTContext &Context);

  CompilerInstance &Compiler;
  DiagnosticsEngine &Diags;
  List Lists;
  std::unique_ptr<MangleContext> Mangler;
  llvm::SetVector<Decl *> Pending;
  llvm::SetVector<VarDecl *> MemberVariables;
  /// The first declarations of the functions that have had their error.
  llvm::DenseSet<const Decl *> Refused;
};

} // namespace

static void addAnnotation(Decl &D, const Twine &Text) {
  D.addAttr(AnnotateAttr::CreateImplicit(D.getASTContext(), Text.str(), nullptr,
                                         0, D.getLocation()));
}

/// Replaces the annotations that were added to \p D earlier.
static void setAnnotations(Decl &D, ArrayRef<std::string> Texts) {
  if (D.hasAttrs()) {
    llvm::erase_if(D.getAttrs(), [](const Attr *A) {
      const auto *Annotation = dyn_cast<AnnotateAttr>(A);
      return Annotation && A->isImplicit() &&
             Annotation->getAnnotation().starts_with(annotation::Prefix);
    });
    if (D.getAttrs().empty())
      D.dropAttrs();
  }
  for (const std::string &Text : Texts)
    addAnnotation(D, Text);
}

/// `ns::Class::method`, without template arguments and the namespaces that a
/// user need not write.
static std::string simpleQualifiedName(const NamedDecl &D) {
  std::string Name = D.getNameAsString();
  for (const DeclContext *Scope = D.getDeclContext(); Scope;
       Scope = Scope->getParent())
    if (const auto *Named = dyn_cast<NamedDecl>(Scope);
        Named && Named->getDeclName() && !Scope->isInlineNamespace())
      Name.insert(0, Named->getNameAsString() + "::");
  return Name;
}

/// The ways to name the file that holds \p D, whatever directory the build is
/// in: the path as given, the absolute path, and each tail of that.
static SmallVector<std::string> fileNamesOf(const Decl &D) {
  const SourceManager &Sources = D.getASTContext().getSourceManager();
  SmallVector<std::string> Names;
  // A generated file goes by its own name, and by the one in its #line.
  for (bool UseLineDirectives : {true, false}) {
    PresumedLoc Place =
        Sources.getPresumedLoc(D.getLocation(), UseLineDirectives);
    if (Place.isInvalid() || is_contained(Names, Place.getFilename()))
      continue;
    SmallString<128> Path(Names.emplace_back(Place.getFilename()));
    Sources.getFileManager().makeAbsolutePath(Path);
    llvm::sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
    for (StringRef Tail = Path; !Tail.empty(); Tail = Tail.split('/').second)
      Names.push_back(Tail.str());
  }
  return Names;
}

Annotator::Annotator(CompilerInstance &Compiler,
                     ArrayRef<std::string> ListPaths)
    : Compiler(Compiler), Diags(Compiler.getDiagnostics()),
      Mangler(Compiler.getASTContext().createMangleContext()) {
  for (const std::string &Path : ListPaths) {
    size_t Before = Lists.entries().size();
    if (llvm::Error Errors = Lists.read(Path))
      handleAllErrors(std::move(Errors), [&](const llvm::ErrorInfoBase &E) {
        report(Diags, {}, "%0") << E.message();
      });
    else if (Lists.entries().size() == Before)
      report(Diags, {}, "%0: the list has no entries, so it protects nothing",
             DiagnosticsEngine::Warning)
          << Path;
  }
}

void Annotator::enqueue(Decl *D) {
  const auto *Variable = dyn_cast<VarDecl>(D);
  if (isa<FunctionDecl>(D) || (Variable && Variable->hasGlobalStorage()))
    Pending.insert(D);
}

void Annotator::enqueueDefinitions(Decl *D) {
  if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl, CXXRecordDecl>(D)) {
    for (Decl *Inner : cast<DeclContext>(D)->decls())
      enqueueDefinitions(Inner);
    return;
  }
  // Most declarations are prototypes that the unit never uses.
  const auto *F = dyn_cast<FunctionDecl>(D);
  if (!F || F->isThisDeclarationADefinition() || F->isUsed() ||
      F->hasAttr<AnnotateAttr>())
    enqueue(D);
}

bool Annotator::HandleTopLevelDecl(DeclGroupRef Group) {
  for (Decl *D : Group)
    enqueueDefinitions(D);
  annotatePending();
  return true;
}

void Annotator::annotatePending() {
  for (Decl *D : Pending.takeVector()) {
    if (D->isInvalidDecl() || D->isTemplated() || isa<CXXDeductionGuideDecl>(D))
      continue;
    if (auto *F = dyn_cast<FunctionDecl>(D))
      annotateFunction(*F);
    else
      annotateVariable(cast<VarDecl>(*D));
  }
}

std::string Annotator::symbolOf(GlobalDecl D) {
  const auto *Named = cast<NamedDecl>(D.getDecl());
  if (!Mangler->shouldMangleDeclName(Named))
    return Named->getNameAsString();
  std::string Symbol;
  llvm::raw_string_ostream Stream(Symbol);
  Mangler->mangleName(D, Stream);
  return Symbol;
}

SmallVector<std::string> Annotator::namesOf(const NamedDecl &D) {
  SmallVector<std::string> Names = {D.getNameAsString()};
  if (Compiler.getLangOpts().CPlusPlus)
    Names.append({simpleQualifiedName(D), D.getQualifiedNameAsString()});
  // The mangler cannot cope with what error recovery leaves.
  if (Diags.hasUncompilableErrorOccurred())
    return Names;
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&D))
    for (CXXCtorType Variant : {Ctor_Complete, Ctor_Base})
      Names.push_back(symbolOf({Constructor, Variant}));
  else if (const auto *Destructor = dyn_cast<CXXDestructorDecl>(&D))
    for (CXXDtorType Variant : {Dtor_Deleting, Dtor_Complete, Dtor_Base})
      Names.push_back(symbolOf({Destructor, Variant}));
  else
    Names.push_back(symbolOf(GlobalDecl(&D)));
  return Names;
}

SmallVector<ListEntry *> Annotator::entriesFor(const FunctionDecl &F) {
  if ((F.isImplicit() && isa<CXXMethodDecl>(F)) || F.isDeleted())
    return {};
  const FunctionDecl *Definition = F.getDefinition();
  // Under _FORTIFY_SOURCE, such a body only stands for the C library's.
  if (Definition && Definition->isInlineBuiltinDeclaration())
    Definition = nullptr;

  SmallVector<ListEntry *> Entries;
  if (Lists.has(EntryKind::Function))
    Entries = Lists.match(EntryKind::Function, namesOf(F));
  if (Definition && Lists.has(EntryKind::Source))
    Entries.append(Lists.match(EntryKind::Source, fileNamesOf(*Definition)));
  // Only trust means something to the callers of a function.
  if (!Definition)
    llvm::erase_if(Entries, [&](const ListEntry *Entry) {
      return Entry->Value.Given != FunctionRole::Trusted || !F.isUsed();
    });
  return Entries;
}

std::optional<Claim> Annotator::decide(const FunctionDecl &F) {
  SmallVector<Claim, 2> Claims;
  for (WrittenRole Written : writtenRoles(F))
    Claims.push_back(
        {{nameOf(Written.Given), {Specificity::Name}, Written.Place},
         Written.Given});
  for (ListEntry *Entry : entriesFor(F)) {
    std::optional<FunctionRole> Given = Entry->Value.Given;
    if (!Given)
      continue;
    Entry->Matched = true;
    Claims.push_back(
        {{nameOf(*Given), Entry->Rank, F.getLocation(), Entry}, *Given});
  }
  if (Claims.empty())
    return std::nullopt;

  const Claim &Winner =
      *llvm::max_element(Claims, [](const Claim &A, const Claim &B) {
        return std::tie(A.Rank, A.Given) < std::tie(B.Rank, B.Given);
      });
  for (const Claim &Rival : Claims)
    if (Rival.Rank == Winner.Rank && conflict(Rival.Given, Winner.Given) &&
        Refused.insert(F.getCanonicalDecl()).second) {
      report(Diags, Winner.Place,
             "%0 conflicts with %1 on %2; remove one of them%select{|, or name "
             "the function in an entry of its own}3")
          << Winner.describe() << Rival.describe() << &F
          << (Winner.Rank.Level != Specificity::Name);
      if (!Rival.Entry)
        report(Diags, Rival.Place, "the other attribute is here",
               DiagnosticsEngine::Note);
    }
  return Winner;
}

/// Why \p F cannot have the role \p Given and what to do, or else nothing.
static StringRef obstacle(const FunctionDecl &F, FunctionRole Given) {
  if (F.hasAttr<NakedAttr>() && Given != FunctionRole::Trusted)
    return "a naked function cannot run in a variant; make it trusted";
  if (Given == FunctionRole::Member)
    return "";
  if (F.hasAttr<AlwaysInlineAttr>())
    return "an always_inline function has no call to intercept; remove "
           "always_inline, or annotate its callers";
  if (Given == FunctionRole::Trusted)
    return "";
  if (F.hasAttr<AliasAttr>() || F.hasAttr<IFuncAttr>())
    return "an alias or ifunc has no body; annotate its target";
  if (F.isMultiVersion())
    return "a function with several versions has no single body; annotate a "
           "function that calls it";
  if (F.isConsteval())
    return "a consteval function never runs; make it constexpr";
  if (isa_and_nonnull<CoroutineBodyStmt>(F.getBody()))
    return "a coroutine resumes outside its gate; annotate a function that it "
           "calls";
  return "";
}

void Annotator::refuse(const FunctionDecl &F, const Origin &Cause,
                       StringRef Why) {
  if (Refused.insert(F.getCanonicalDecl()).second)
    report(Diags, Cause.Place, "%0 cannot apply to %1: %2")
        << Cause.describe() << &F << Why;
}

void Annotator::checkFeasible(const FunctionDecl &F, const Claim &Winner) {
  StringRef Obstacle = obstacle(*F.getMostRecentDecl(), Winner.Given);
  if (!Obstacle.empty())
    refuse(F, Winner, Obstacle);
}

/// What is claimed of \p F, the most specific first.
SmallVector<PropertyClaim> Annotator::propertyClaims(const FunctionDecl &F,
                                                     bool IsGate) {
  SmallVector<PropertyClaim> Claims;
  for (auto [Stated, Place] : writtenProperties(F))
    Claims.push_back(
        {{nameOf(Stated.Kind), {Specificity::Name}, Place}, Stated});
  for (ListEntry *Entry : entriesFor(F)) {
    std::optional<Property> Kind = Entry->Value.Stated;
    // A wildcard recovers the gates among its matches.
    if (!Kind || (Kind == Property::Recover && !IsGate &&
                  Entry->Rank.Level != Specificity::Name))
      continue;
    Entry->Matched = true;
    Claims.push_back({{nameOf(*Kind), Entry->Rank, F.getLocation(), Entry},
                      {*Kind, nullptr, Entry->Value.Argument}});
  }
  llvm::sort(Claims,
             [](const Origin &A, const Origin &B) { return A.Rank > B.Rank; });
  return Claims;
}

/// Why a function with the role \p Given cannot have \p Kind, or else nothing.
static StringRef obstacle(Property Kind, std::optional<FunctionRole> Given) {
  if (Kind == Property::Recover && Given != FunctionRole::Untrusted)
    return "only a gate can be undone; make it untrusted too";
  if (Kind == Property::Range && Given == FunctionRole::Trusted)
    return "ranges are checked only in the compartment; declare it on the gate";
  return "";
}

/// Ranges add up. Otherwise a function has one way to recover, and one job in a
/// pool.
static bool compete(Property A, Property B) {
  return A != Property::Range && B != Property::Range &&
         (A == Property::Recover) == (B == Property::Recover);
}

SmallVector<ResolvedProperty>
Annotator::resolveProperties(const FunctionDecl &F,
                             std::optional<FunctionRole> Given) {
  SmallVector<PropertyClaim> Winners;
  SmallVector<ResolvedProperty> Properties;
  for (const PropertyClaim &Each :
       propertyClaims(F, Given == FunctionRole::Untrusted)) {
    const auto *Rival = find_if(Winners, [&](const PropertyClaim &Winner) {
      return compete(Winner.Stated.Kind, Each.Stated.Kind);
    });
    if (Rival != Winners.end() && Rival->Rank > Each.Rank)
      continue;
    Expected<ResolvedProperty> Resolved = resolveProperty(F, Each.Stated);
    if (!Resolved) {
      refuse(F, Each, toString(Resolved.takeError()));
    } else if (StringRef Why = obstacle(Each.Stated.Kind, Given);
               !Why.empty()) {
      refuse(F, Each, Why);
    } else if (!is_contained(Properties, *Resolved)) {
      if (Rival != Winners.end())
        refuse(F, Each,
               "it conflicts with " + Rival->describe() +
                   "; remove one of them");
      Winners.push_back(Each);
      Properties.push_back(std::move(*Resolved));
    }
  }
  return Properties;
}

void Annotator::annotateFunction(FunctionDecl &F) {
  SmallVector<std::string> Texts;
  if (passesCode(F))
    Texts.emplace_back(mvx::attr::PassesCode);
  std::optional<Claim> Winner = decide(F);
  if (Winner) {
    checkFeasible(F, *Winner);
    Texts.emplace_back(annotationOf(Winner->Given));
  }

  FunctionDecl *Definition = F.getDefinition();
  llvm::SmallDenseMap<const Decl *, SmallVector<std::string>> OfParameter;
  if (Winner && Winner->Given == FunctionRole::Untrusted && Definition) {
    PointerLists Pointers = computePointerLists(*Definition);
    if (!Pointers.This.empty())
      Texts.push_back((annotation::This + Pointers.This).str());
    for (auto [Parameter, Text] :
         zip_equal(Definition->parameters(), Pointers.Parameters))
      if (!Text.empty())
        OfParameter[Parameter].push_back((annotation::Parameter + Text).str());
  }
  if (Definition) {
    for (const std::string &Call : describeCalls(*Definition))
      Texts.push_back((annotation::Call + Call).str());
    if (!Definition->getReturnType()->isUndeducedType())
      for (const auto &[Parameter, Text] :
           resolveProperties(*Definition, Winner ? std::optional(Winner->Given)
                                                 : std::nullopt))
        (Parameter ? OfParameter[Parameter] : Texts).push_back(Text);
    for (ParmVarDecl *Parameter : Definition->parameters())
      setAnnotations(*Parameter, OfParameter.lookup(Parameter));
  }
  // Clang reads the annotations of whichever declaration it met last.
  for (FunctionDecl *Declaration : F.redecls())
    setAnnotations(*Declaration, Texts);
}

void Annotator::annotateVariable(VarDecl &Variable) {
  if (Variable.isImplicit() || !Variable.getIdentifier())
    return;
  bool IsMember = !writtenRoles(Variable).empty();
  if (Lists.has(EntryKind::Global) && Variable.hasDefinition()) {
    for (ListEntry *Entry : Lists.match(EntryKind::Global, namesOf(Variable))) {
      Entry->Matched = true;
      IsMember = true;
    }
  }
  if (!IsMember)
    return;
  MemberVariables.insert(Variable.getCanonicalDecl());
  for (VarDecl *Declaration : Variable.redecls())
    setAnnotations(*Declaration, mvx::attr::Member.str());
}

/// A header that was precompiled without protection has lost its annotations.
/// Clang predefines exactly the command line's macros that the header lacks.
void Annotator::checkPrecompiledHeader() {
  StringRef Header = Compiler.getPreprocessorOpts().ImplicitPCHInclude;
  if (!Header.empty() && StringRef(Compiler.getPreprocessor().getPredefines())
                             .contains("__MVX_LISTS__"))
    report(Diags, {},
           "'%0' was precompiled without protection; rebuild it with the flags "
           "of this file")
        << Header;
}

void Annotator::emitUnitVariable(ASTContext &Context) {
  SmallVector<std::string> Texts;
  for (const ListEntry &Entry : Lists.entries())
    Texts.push_back((annotation::ListEntry + (Entry.Matched ? "1\n" : "0\n") +
                     Twine(Entry.Line) + "\n" + Entry.Text + "\n" + Entry.File)
                        .str());
  for (const VarDecl *Variable : MemberVariables)
    if (!Variable->hasDefinition()) {
      // The mangler marks an assembler label; this target's IR does not.
      std::string Symbol = symbolOf(Variable);
      Texts.push_back(
          (annotation::ExternalMember + StringRef(Symbol).ltrim('\1')).str());
    }
  if (Texts.empty())
    return;

  const SourceManager &Sources = Context.getSourceManager();
  SourceLocation Place = Sources.getLocForStartOfFile(Sources.getMainFileID());
  auto *Unit = VarDecl::Create(
      Context, Context.getTranslationUnitDecl(), Place, Place,
      &Context.Idents.get(annotation::UnitVariable), Context.IntTy,
      Context.getTrivialTypeSourceInfo(Context.IntTy), SC_None);
  Unit->setInit(IntegerLiteral::Create(
      Context, Context.MakeIntValue(0, Context.IntTy), Context.IntTy, Place));
  Unit->setImplicit();
  Unit->addAttr(NoDebugAttr::CreateImplicit(Context));
  setAnnotations(*Unit, Texts);
  Compiler.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(Unit));
}

void Annotator::HandleTranslationUnit(ASTContext &Context) {
  annotatePending();
  diagnoseIneffectiveAttributes();
  checkPrecompiledHeader();
  if (!Diags.hasErrorOccurred() && !Compiler.getLangOpts().CompilingPCH)
    emitUnitVariable(Context);
}

namespace {
class AnnotateAction : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &Compiler,
                 const std::vector<std::string> &Arguments) override {
    for (StringRef Argument : Arguments) {
      if (Argument.consume_front("list="))
        ListPaths.push_back(Argument.str());
      else
        report(Compiler.getDiagnostics(), {},
               "unknown argument '%0' for the mvx plugin; use 'list=FILE'")
            << Argument;
    }
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef /*File*/) override {
    return std::make_unique<Annotator>(Compiler, ListPaths);
  }

  std::vector<std::string> ListPaths;
};
} // namespace

void mvx::registerAnnotator() {
  static const FrontendPluginRegistry::Add<AnnotateAction> Action(
      "mvx", "annotates the partition of a PMVX program");
}
