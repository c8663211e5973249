// Teaches Clang the mvx attributes. Each becomes an AnnotateAttr, which Clang
// knows how to inherit, instantiate, precompile and emit.

#include "clang-plugin/Attributes.h"
#include "clang-plugin/Registration.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Sema/ParsedAttr.h"

using namespace clang;
using namespace mvx;

namespace {
struct Occurrence {
  const Decl *Subject;
  WrittenRole Written;
  bool FromPragma;
};
} // namespace

/// The attributes of the unit being parsed. When one is handled, its subject is
/// not yet linked to earlier declarations, and afterwards Clang may drop it.
static std::vector<Occurrence> Occurrences;

static StringRef roleName(const ParsedAttr &Attribute) {
  StringRef Name = Attribute.getAttrName()->getName().trim('_');
  Name.consume_front("mvx_");
  return Name;
}

static bool checkSubject(const Decl &D, FunctionRole Given,
                         SourceLocation Place) {
  const auto *Variable = dyn_cast<VarDecl>(&D);
  if (isa<FunctionDecl>(D) || (Given == FunctionRole::Member && Variable &&
                               Variable->hasGlobalStorage()))
    return true;
  DiagnosticsEngine &Diags = D.getASTContext().getDiagnostics();
  if (Given == FunctionRole::Member)
    report(Diags, Place,
           "'mvx_member' applies only to functions and global variables; move "
           "it to the function, or to the table that holds it");
  else
    report(Diags, Place,
           "'mvx_%0' applies only to functions; move it to the declaration of "
           "the function itself")
        << nameOf(Given);
  return false;
}

#define MVX_SPELLINGS(NAME)                                                    \
  {AttributeCommonInfo::AS_GNU, "mvx_" NAME},                                  \
      {AttributeCommonInfo::AS_CXX11, "mvx::" NAME}, {                         \
    AttributeCommonInfo::AS_C23, "mvx::" NAME                                  \
  }

namespace {

struct RoleAttribute : ParsedAttrInfo {
  RoleAttribute() {
    static constexpr Spelling Names[] = {MVX_SPELLINGS("untrusted"),
                                         MVX_SPELLINGS("trusted"),
                                         MVX_SPELLINGS("member")};
    Spellings = Names;
    IsSupportedByPragmaAttribute = true;
  }

  AttrHandling handleDeclAttribute(Sema & /*S*/, Decl *D,
                                   const ParsedAttr &Attribute) const override {
    std::optional<FunctionRole> Given = roleNamed(roleName(Attribute));
    if (!Given || !checkSubject(*D, *Given, Attribute.getLoc()))
      return AttributeNotApplied;
    D->addAttr(AnnotateAttr::Create(D->getASTContext(), annotationOf(*Given),
                                    nullptr, 0, Attribute.getRange()));
    Occurrences.push_back(
        {D, {*Given, Attribute.getLoc()}, Attribute.isPragmaClangAttribute()});
    return AttributeApplied;
  }
};

/// Without this, Clang would ignore these names with a mere warning.
struct UnsupportedAttribute : ParsedAttrInfo {
  UnsupportedAttribute() {
    static constexpr Spelling Names[] = {MVX_SPELLINGS("recover"),
                                         MVX_SPELLINGS("allocator"),
                                         MVX_SPELLINGS("deallocator")};
    Spellings = Names;
    OptArgs = 1;
    IsSupportedByPragmaAttribute = true;
  }

  AttrHandling handleDeclAttribute(Sema & /*S*/, Decl *D,
                                   const ParsedAttr &Attribute) const override {
    report(D->getASTContext().getDiagnostics(), Attribute.getLoc(),
           "'mvx_%0' is not supported yet; remove it")
        << roleName(Attribute);
    return AttributeNotApplied;
  }
};

} // namespace

void mvx::registerAttributes() {
  static const ParsedAttrInfoRegistry::Add<RoleAttribute> Roles(
      "mvx", "PMVX annotations");
  static const ParsedAttrInfoRegistry::Add<UnsupportedAttribute> Unsupported(
      "mvx-unsupported", "reserved PMVX annotations");
}

static void collectRoles(const Decl &D, SmallVectorImpl<WrittenRole> &Roles) {
  for (const auto *Attribute : D.specific_attrs<AnnotateAttr>()) {
    StringRef Text = Attribute->getAnnotation();
    if (Attribute->isImplicit() || !Text.consume_front(annotation::Prefix))
      continue;
    if (std::optional<FunctionRole> Given = roleNamed(Text))
      Roles.push_back({*Given, Attribute->getLocation()});
  }
}

SmallVector<WrittenRole, 2> mvx::writtenRoles(const Decl &D) {
  SmallVector<WrittenRole, 2> Roles;
  for (const Decl *Declaration : D.redecls())
    collectRoles(*Declaration, Roles);

  // Clang instantiates only the attributes of a template's first declaration.
  const Decl *Pattern = nullptr;
  if (const auto *F = dyn_cast<FunctionDecl>(&D))
    Pattern = F->getTemplateInstantiationPattern();
  else if (const auto *Variable = dyn_cast<VarDecl>(&D))
    Pattern = Variable->getTemplateInstantiationPattern();
  if (Pattern)
    for (const Decl *Declaration : Pattern->redecls())
      collectRoles(*Declaration, Roles);
  return Roles;
}

/// The definition of \p D, if it is an earlier declaration than \p D.
static const Decl *earlierDefinition(const Decl &D) {
  for (const Decl *Earlier = D.getPreviousDecl(); Earlier;
       Earlier = Earlier->getPreviousDecl()) {
    if (const auto *F = dyn_cast<FunctionDecl>(Earlier);
        F && F->doesThisDeclarationHaveABody())
      return F;
    if (const auto *Variable = dyn_cast<VarDecl>(Earlier);
        Variable &&
        Variable->isThisDeclarationADefinition() == VarDecl::Definition)
      return Variable;
  }
  return nullptr;
}

static void diagnoseIneffective(const Occurrence &Use) {
  DiagnosticsEngine &Diags = Use.Subject->getASTContext().getDiagnostics();
  auto [Given, Place] = Use.Written;

  if (const Decl *Definition = earlierDefinition(*Use.Subject)) {
    SmallVector<WrittenRole, 2> Earlier;
    collectRoles(*Definition, Earlier);
    if (!is_contained(
            llvm::map_range(Earlier, [](WrittenRole R) { return R.Given; }),
            Given)) {
      report(Diags, Place,
             "'mvx_%0' comes after the definition; move it to the definition "
             "or to an earlier declaration")
          << nameOf(Given);
      report(Diags, Definition->getLocation(), "the definition is here",
             DiagnosticsEngine::Note);
    }
  }

  // A pragma sweeps up pure methods along with the ones that it was meant for.
  const auto *F = dyn_cast<FunctionDecl>(Use.Subject);
  if (F && F->isPureVirtual() && !F->isDefined() && !Use.FromPragma)
    report(
        Diags, Place,
        "'mvx_%0' has no effect on a pure virtual method, because overriders "
        "do not inherit it; move it to each overrider")
        << nameOf(Given);
}

void mvx::diagnoseIneffectiveAttributes() {
  for (const Occurrence &Use : std::exchange(Occurrences, {}))
    diagnoseIneffective(Use);
}
