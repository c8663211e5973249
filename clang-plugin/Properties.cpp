// Checks the argument of a property against the function's types, and reduces
// it to what the passes need: a result word, a parameter, or offsets.

#include "clang-plugin/Properties.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/CharInfo.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;
using namespace mvx;
using llvm::APFloat;
using llvm::APSInt;
using llvm::createStringError;
using llvm::Error;

constexpr unsigned WordBits = 64;

/// An integer or a floating-point number; absent if the argument is neither.
static APValue numberOf(const StatedProperty &Stated) {
  if (Stated.Constant)
    return cast<ConstantExpr>(Stated.Constant)->getAPValueResult();
  StringRef Text = Stated.Text;
  if (llvm::is_contained({"null", "NULL", "nullptr", "false", "true"}, Text))
    return APValue(APSInt::get(Text == "true"));
  if (int64_t Signed = 0; !Text.getAsInteger(0, Signed))
    return APValue(APSInt::get(Signed));
  if (uint64_t Unsigned = 0; !Text.getAsInteger(0, Unsigned))
    return APValue(APSInt::getUnsigned(Unsigned));
  if (double Real = 0; !Text.getAsDouble(Real))
    return APValue(APFloat(Real));
  return {};
}

static bool isWordInteger(QualType T, const ASTContext &Context) {
  return T->isIntegralOrEnumerationType() && Context.getIntWidth(T) <= WordBits;
}

static uint64_t floatBits(const APValue &Number,
                          const llvm::fltSemantics &Format) {
  APFloat Real(Format);
  if (Number.isInt()) {
    Real.convertFromAPInt(Number.getInt(), Number.getInt().isSigned(),
                          APFloat::rmNearestTiesToEven);
  } else {
    bool Inexact = false;
    Real = Number.getFloat();
    Real.convert(Format, APFloat::rmNearestTiesToEven, &Inexact);
  }
  return Real.bitcastToAPInt().getZExtValue();
}

static Expected<uint64_t> resultWord(const FunctionDecl &F,
                                     const StatedProperty &Stated) {
  const ASTContext &Context = F.getASTContext();
  QualType Result = F.getReturnType();
  if (isa<CXXConstructorDecl>(F))
    return createStringError("a constructor that is undone leaves no object; "
                             "annotate a function that calls it");
  if (Result->isVoidType())
    return 0;
  bool IsReal = Result->isSpecificBuiltinType(BuiltinType::Float) ||
                Result->isSpecificBuiltinType(BuiltinType::Double);
  bool IsPointer = Result->isPointerType();
  if (!IsReal && !IsPointer && !isWordInteger(Result, Context))
    return createStringError("its result, '" + Result.getAsString() +
                             "', is not one integer, pointer, float or double; "
                             "return a status, and the rest through a pointer");

  APValue Number = numberOf(Stated);
  if (Number.isLValue() && !Number.getLValueBase())
    Number = APValue(APSInt::get(Number.getLValueOffset().getQuantity()));
  if (!Number.isInt() && !Number.isFloat())
    return createStringError(
        "it needs a number to return; give one, such as -1 or 0");
  if (IsReal)
    return floatBits(Number, Context.getFloatTypeSemantics(Result));

  // Either sign will do: -1 is the usual way to write the largest size_t.
  unsigned Bits = IsPointer ? WordBits : Context.getIntWidth(Result);
  if (!Number.isInt() ||
      (Number.getInt().isNegative() ? Number.getInt().getSignificantBits()
                                    : Number.getInt().getActiveBits()) > Bits)
    return createStringError("the value does not fit its result, '" +
                             Result.getAsString() + "'; give one that does");
  return Number.getInt().extOrTrunc(Bits).getZExtValue();
}

static Expected<ResolvedProperty> resolvePool(const FunctionDecl &F,
                                              const StatedProperty &Stated) {
  APValue Number = numberOf(Stated);
  if (!Number.isInt() || Number.getInt() < 1 ||
      Number.getInt() > F.getNumParams())
    return createStringError("it has no such parameter; count its " +
                             Twine(F.getNumParams()) +
                             " from 1, without 'this'");
  if (F.isVariadic() || F.hasAttr<NakedAttr>())
    return createStringError("a variadic or naked function cannot be wrapped; "
                             "annotate the function that does the work");

  const ParmVarDecl *Parameter =
      F.getParamDecl(Number.getInt().getZExtValue() - 1);
  QualType Type = Parameter->getType();
  if (Stated.Kind == Property::Deallocator) {
    if (!Type->isPointerType())
      return createStringError("that parameter is '" + Type.getAsString() +
                               "'; name the pointer to the block");
  } else if (!F.getReturnType()->isPointerType()) {
    return createStringError("it does not return a pointer; annotate the "
                             "function that returns the block");
  } else if (!isWordInteger(Type, F.getASTContext()) || Type->isBooleanType()) {
    return createStringError("that parameter is '" + Type.getAsString() +
                             "'; name the integer that is the block's size");
  }
  return ResolvedProperty{Parameter, annotationOf(Stated.Kind).str()};
}

namespace {

/// A value at an offset from the pointer that was followed last.
struct Place {
  QualType Type;
  int64_t Offset = 0;
};

/// Translates `PATH, BEGIN, END` into the steps of attr::Ranges.
class RangeReader {
public:
  RangeReader(const FunctionDecl &F, StringRef Text)
      : F(F), Context(F.getASTContext()), Rest(Text) {}

  Expected<ResolvedProperty> read();

private:
  bool take(StringRef Token) {
    Rest = Rest.ltrim();
    return Rest.consume_front(Token);
  }

  StringRef takeName() {
    StringRef Name = Rest.ltrim().take_while(
        [](char C) { return isAsciiIdentifierContinue(C); });
    Rest = Rest.ltrim().drop_front(Name.size());
    return Name;
  }

  Error malformed() const {
    return createStringError(
        "the range is malformed " +
        (Rest.empty() ? "at its end" : "at '" + Rest.str() + "'") +
        "; write it like 'reply->first[next]->buffer, begin, end'");
  }

  Expected<QualType> readRoot();
  Error readFields(Place &At);
  Error readWalk(QualType Node);
  Error readPath(Place &At);
  Error readBounds(const Place &Holder);
  std::optional<Place> findField(const Place &Outer, StringRef Name) const;

  const FunctionDecl &F;
  const ASTContext &Context;
  StringRef Rest;
  ResolvedProperty Resolved;
};

} // namespace

/// Returns the type that the root points to.
Expected<QualType> RangeReader::readRoot() {
  StringRef Name = takeName();
  if (Name.empty())
    return malformed();
  QualType Type;
  Resolved.Text = annotation::Range;
  const auto *Method = dyn_cast<CXXMethodDecl>(&F);
  if (Name == "return") {
    Type = F.getReturnType();
    Resolved.Text += Name;
  } else if (Name == "this" && Method &&
             Method->isImplicitObjectMemberFunction()) {
    Type = Method->getThisType();
    Resolved.Text += Name;
  } else {
    const auto *Found = llvm::find_if(F.parameters(), [&](ParmVarDecl *Each) {
      return Each->getName() == Name;
    });
    if (Found == F.param_end())
      return createStringError("its definition has no parameter '" + Name +
                               "'; start from a parameter or from 'return'");
    Resolved.Parameter = *Found;
    Type = Resolved.Parameter->getType();
  }
  if (!Type->isPointerType() && !Type->isReferenceType())
    return createStringError("'" + Name +
                             "' is not a pointer or a reference; call "
                             "mvx_check_range instead");
  return Type->getPointeeType();
}

/// Looks into anonymous members and non-virtual bases too.
std::optional<Place> RangeReader::findField(const Place &Outer,
                                            StringRef Name) const {
  const RecordDecl *Record = Outer.Type->getAsRecordDecl();
  Record = Record ? Record->getDefinition() : nullptr;
  if (!Record || Record->isInvalidDecl())
    return std::nullopt;
  const ASTRecordLayout &Layout = Context.getASTRecordLayout(Record);
  for (const FieldDecl *Field : Record->fields()) {
    uint64_t Bits = Layout.getFieldOffset(Field->getFieldIndex());
    Place Inner = {Field->getType(),
                   Outer.Offset + static_cast<int64_t>(Bits / CHAR_BIT)};
    if (Field->getName() == Name && !Field->isBitField())
      return Inner;
    if (Field->isAnonymousStructOrUnion())
      if (std::optional<Place> Found = findField(Inner, Name))
        return Found;
  }
  if (const auto *Class = dyn_cast<CXXRecordDecl>(Record))
    for (const CXXBaseSpecifier &Base : Class->bases()) {
      if (Base.isVirtual())
        continue;
      CharUnits Offset =
          Layout.getBaseClassOffset(Base.getType()->getAsCXXRecordDecl());
      if (std::optional<Place> Found = findField(
              {Base.getType(), Outer.Offset + Offset.getQuantity()}, Name))
        return Found;
    }
  return std::nullopt;
}

/// Reads `a` or `a.b`, and moves \p At there.
Error RangeReader::readFields(Place &At) {
  do {
    StringRef Name = takeName();
    if (Name.empty())
      return malformed();
    std::optional<Place> Field = findField(At, Name);
    if (!Field)
      return createStringError(
          "'" + At.Type.getAsString() + "' has no field '" + Name +
          "'; name a field, not a bit-field, of a type that is complete here");
    At = *Field;
  } while (take("."));
  return Error::success();
}

/// Reads the `next]` of a list of \p Node.
Error RangeReader::readWalk(QualType Node) {
  Place Link = {Node};
  if (Error Failure = readFields(Link))
    return Failure;
  if (!take("]"))
    return malformed();
  if (!Link.Type->isPointerType() ||
      !Context.hasSameUnqualifiedType(Link.Type->getPointeeType(), Node))
    return createStringError("the link in brackets is '" +
                             Link.Type.getAsString() +
                             "'; name the field that points to the next '" +
                             Node.getAsString() + "'");
  Resolved.Text += " each" + llvm::itostr(Link.Offset);
  return Error::success();
}

/// Leaves \p At at the structure that holds the bounds.
Error RangeReader::readPath(Place &At) {
  for (bool Followed = true;;) {
    if (Followed && take("["))
      if (Error Failure = readWalk(At.Type))
        return Failure;
    if (!take("->") && !take("."))
      return Error::success();
    if (Error Failure = readFields(At))
      return Failure;
    Followed = At.Type->isPointerType() || At.Type->isReferenceType();
    if (Followed) {
      Resolved.Text += " follow" + llvm::itostr(At.Offset);
      At = {At.Type->getPointeeType()};
    }
  }
}

Error RangeReader::readBounds(const Place &Holder) {
  Place Begin = Holder;
  Place End = Holder;
  for (Place *Bound : {&Begin, &End}) {
    if (!take(","))
      return malformed();
    if (Error Failure = readFields(*Bound))
      return Failure;
  }
  if (!Rest.trim().empty())
    return malformed();
  if (!Begin.Type->isPointerType())
    return createStringError("the range begins at '" +
                             Begin.Type.getAsString() + "'; name a pointer");
  Resolved.Text += " begin" + llvm::itostr(Begin.Offset);
  if (End.Type->isPointerType()) {
    Resolved.Text += " end" + llvm::itostr(End.Offset);
    return Error::success();
  }
  if (!isWordInteger(End.Type, Context) || End.Type->isBitIntType())
    return createStringError("the range ends at '" + End.Type.getAsString() +
                             "'; name a pointer, or a length in bytes");
  Resolved.Text +=
      (End.Type->isSignedIntegerOrEnumerationType() ? " signed" : " unsigned") +
      llvm::itostr(End.Offset) + ":" +
      llvm::utostr(Context.getTypeSize(End.Type));
  return Error::success();
}

Expected<ResolvedProperty> RangeReader::read() {
  Expected<QualType> Root = readRoot();
  if (!Root)
    return Root.takeError();
  Place At = {*Root};
  if (Error Failure = readPath(At))
    return Failure;
  if (Error Failure = readBounds(At))
    return Failure;
  return Resolved;
}

Expected<ResolvedProperty> mvx::resolveProperty(const FunctionDecl &Definition,
                                                const StatedProperty &Stated) {
  if (Stated.Constant && Stated.Constant->isValueDependent())
    return createStringError("only the attributes of a template's first "
                             "declaration are instantiated; move it there");
  if (Stated.Kind == Property::Range)
    return RangeReader(Definition, Stated.Text).read();
  if (Stated.Kind != Property::Recover)
    return resolvePool(Definition, Stated);
  Expected<uint64_t> Word = resultWord(Definition, Stated);
  if (!Word)
    return Word.takeError();
  return ResolvedProperty{nullptr, (annotation::Recover + Twine(*Word)).str()};
}
