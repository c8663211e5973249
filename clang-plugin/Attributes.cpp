// Teaches Clang the mvx attributes. Each becomes an AnnotateAttr, which Clang
// knows how to inherit, instantiate, precompile and emit.

#include "clang-plugin/Attributes.h"
#include "clang-plugin/Registration.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"

using namespace clang;
using namespace mvx;

namespace {
struct Occurrence {
  const Decl *Subject;
  const AnnotateAttr *Written;
  StringRef Name;
  bool FromPragma;
};
} // namespace

/// The attributes of the unit being parsed. When one is handled, its subject is
/// not yet linked to earlier declarations, and afterwards Clang may drop it.
static std::vector<Occurrence> Occurrences;

static StringRef attributeName(const ParsedAttr &Attribute) {
  StringRef Name = Attribute.getAttrName()->getName().trim('_');
  Name.consume_front("mvx_");
  return Name;
}

static bool checkSubject(const Decl &D, const ParsedAttr &Attribute) {
  StringRef Name = attributeName(Attribute);
  SourceLocation Place = Attribute.getLoc();
  bool IsMember = roleNamed(Name) == FunctionRole::Member;
  const auto *Variable = dyn_cast<VarDecl>(&D);
  if (isa<FunctionDecl>(D) ||
      (IsMember && Variable && Variable->hasGlobalStorage()))
    return true;
  DiagnosticsEngine &Diags = D.getASTContext().getDiagnostics();
  if (IsMember)
    report(Diags, Place,
           "'mvx_member' applies only to functions and global variables; move "
           "it to the function, or to the table that holds it");
  else
    report(Diags, Place,
           "'mvx_%0' applies only to functions; move it to the declaration of "
           "the function itself")
        << Name;
  return false;
}

static void record(Decl &D, const ParsedAttr &Attribute, StringRef Text,
                   MutableArrayRef<Expr *> Arguments = {}) {
  auto *Written =
      AnnotateAttr::Create(D.getASTContext(), Text, Arguments.data(),
                           Arguments.size(), Attribute.getRange());
  D.addAttr(Written);
  Occurrences.push_back({&D, Written, attributeName(Attribute),
                         Attribute.isPragmaClangAttribute()});
}

/// Clang leaves a lone name unresolved in the attributes of a plugin.
static Expr *argumentOf(Sema &S, const ParsedAttr &Attribute) {
  if (Attribute.isArgExpr(0))
    return Attribute.getArgAsExpr(0);
  CXXScopeSpec Unqualified;
  UnqualifiedId Name;
  Name.setIdentifier(Attribute.getArgAsIdent(0)->Ident,
                     Attribute.getArgAsIdent(0)->Loc);
  return S
      .ActOnIdExpression(S.getCurScope(), Unqualified, {}, Name,
                         /*HasTrailingLParen=*/false,
                         /*IsAddressOfOperand=*/false)
      .get();
}

/// Folds \p Argument as an AnnotateAttr needs it, or returns null. Clang folds
/// a dependent one when it instantiates the attribute.
static Expr *fold(ASTContext &Context, Expr *Argument) {
  if (Argument->isValueDependent())
    return Argument;
  Expr::EvalResult Result;
  if (!Argument->EvaluateAsRValue(Result, Context) || Result.HasSideEffects)
    return nullptr;
  APValue &Value = Result.Val;
  SourceLocation Place = Argument->getExprLoc();
  if (Value.isFloat())
    return ConstantExpr::Create(
        Context,
        FloatingLiteral::Create(Context, Value.getFloat(), /*isexact=*/true,
                                Argument->getType(), Place),
        Value);
  // Instantiation would refuse `(void *)-1`, so only the number is kept.
  if (Value.isLValue() && !Value.getLValueBase())
    Value = APValue(llvm::APSInt::get(Value.getLValueOffset().getQuantity()));
  if (!Value.isInt() || Value.getInt().getBitWidth() > 64)
    return nullptr;
  llvm::APSInt Wide = Value.getInt().extOrTrunc(64);
  QualType Type = Wide.isSigned() ? Context.LongTy : Context.UnsignedLongTy;
  return ConstantExpr::Create(
      Context, IntegerLiteral::Create(Context, Wide, Type, Place),
      APValue(Wide));
}

#define MVX_SPELLINGS(NAME)                                                    \
  {AttributeCommonInfo::AS_GNU, "mvx_" NAME},                                  \
      {AttributeCommonInfo::AS_CXX11, "mvx::" NAME}, {                         \
    AttributeCommonInfo::AS_C23, "mvx::" NAME                                  \
  }

// Clang 19 skips the arguments of a plugin's `[[scope::name(...)]]` unless the
// name alone is a spelling too.
#define MVX_SPELLINGS_WITH_ARGUMENT(NAME)                                      \
  {AttributeCommonInfo::AS_CXX11, NAME}, {AttributeCommonInfo::AS_C23, NAME},  \
      MVX_SPELLINGS(NAME)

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
    std::optional<FunctionRole> Given = roleNamed(attributeName(Attribute));
    if (!Given || !checkSubject(*D, Attribute))
      return AttributeNotApplied;
    record(*D, Attribute, annotationOf(*Given));
    return AttributeApplied;
  }
};

struct PropertyAttribute : ParsedAttrInfo {
  PropertyAttribute() {
    static constexpr Spelling Names[] = {
        MVX_SPELLINGS_WITH_ARGUMENT("recover"),
        MVX_SPELLINGS_WITH_ARGUMENT("allocator"),
        MVX_SPELLINGS_WITH_ARGUMENT("deallocator"),
        MVX_SPELLINGS_WITH_ARGUMENT("range")};
    Spellings = Names;
    OptArgs = 1;
    IsSupportedByPragmaAttribute = true;
  }

  AttrHandling handleDeclAttribute(Sema &S, Decl *D,
                                   const ParsedAttr &Attribute) const override {
    StringRef Name = attributeName(Attribute);
    if (Attribute.isStandardAttributeSyntax() && !Attribute.hasScope()) {
      report(S.getDiagnostics(), Attribute.getLoc(),
             "unknown attribute '%0' ignored; did you mean 'mvx::%0'?",
             DiagnosticsEngine::Warning)
          << Name;
      return AttributeNotApplied;
    }
    if (!checkSubject(*D, Attribute))
      return AttributeNotApplied;
    std::optional<Property> Kind = propertyNamed(Name);
    std::string Text = (annotation::Written + Name).str();
    bool HasArgument = Attribute.getNumArgs() != 0;
    if (!HasArgument && Kind == Property::Recover) {
      record(*D, Attribute, Text);
      return AttributeApplied;
    }

    Expr *Argument = HasArgument ? argumentOf(S, Attribute) : nullptr;
    if (HasArgument && (!Argument || Argument->containsErrors()))
      return AttributeNotApplied;
    if (Kind == Property::Range) {
      if (const auto *Path = dyn_cast_or_null<StringLiteral>(Argument);
          Path && Path->getCharByteWidth() == 1) {
        record(*D, Attribute, Text + " " + Path->getString().str());
        return AttributeApplied;
      }
    } else if (Expr *Folded = Argument ? fold(S.Context, Argument) : nullptr) {
      record(*D, Attribute, Text, Folded);
      return AttributeApplied;
    }
    report(S.getDiagnostics(), Attribute.getLoc(),
           "'mvx_%0' needs %select{a constant number; give one, such as 1|a "
           "string; write it like \"reply->body, data, size\"}1")
        << Name << (Kind == Property::Range);
    return AttributeNotApplied;
  }
};

} // namespace

void mvx::registerAttributes() {
  static const ParsedAttrInfoRegistry::Add<RoleAttribute> Roles(
      "mvx", "PMVX annotations");
  static const ParsedAttrInfoRegistry::Add<PropertyAttribute> Properties(
      "mvx-properties", "PMVX annotations with an argument");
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

static void collectProperties(const FunctionDecl &F,
                              SmallVectorImpl<WrittenProperty> &Properties) {
  for (const FunctionDecl *Declaration : F.redecls())
    for (const auto *Attribute : Declaration->specific_attrs<AnnotateAttr>()) {
      StringRef Text = Attribute->getAnnotation();
      if (!Text.consume_front(annotation::Written))
        continue;
      auto [Name, Path] = Text.split(' ');
      const Expr *Constant =
          Attribute->args_size() ? *Attribute->args_begin() : nullptr;
      if (std::optional<Property> Kind = propertyNamed(Name))
        Properties.push_back(
            {{*Kind, Constant, Path}, Attribute->getLocation()});
    }
}

SmallVector<WrittenProperty, 2> mvx::writtenProperties(const FunctionDecl &F) {
  SmallVector<WrittenProperty, 2> Properties;
  collectProperties(F, Properties);
  SmallVector<WrittenProperty, 2> OfPattern;
  if (const FunctionDecl *Pattern = F.getTemplateInstantiationPattern())
    collectProperties(*Pattern, OfPattern);
  for (const WrittenProperty &Each : OfPattern) {
    const Expr *Constant = Each.Stated.Constant;
    auto IsInstance = [&](const WrittenProperty &Other) {
      return Other.Stated.Kind == Each.Stated.Kind;
    };
    if (!Constant || !Constant->isValueDependent() ||
        none_of(Properties, IsInstance))
      Properties.push_back(Each);
  }
  return Properties;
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
  SourceLocation Place = Use.Written->getLocation();

  if (const Decl *Definition = earlierDefinition(*Use.Subject)) {
    auto IsSame = [&](const AnnotateAttr *Earlier) {
      return !Earlier->isImplicit() &&
             Earlier->getAnnotation() == Use.Written->getAnnotation();
    };
    if (llvm::none_of(Definition->specific_attrs<AnnotateAttr>(), IsSame)) {
      report(Diags, Place,
             "'mvx_%0' comes after the definition; move it to the definition "
             "or to an earlier declaration")
          << Use.Name;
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
        << Use.Name;
}

void mvx::diagnoseIneffectiveAttributes() {
  for (const Occurrence &Use : std::exchange(Occurrences, {}))
    diagnoseIneffective(Use);
}
