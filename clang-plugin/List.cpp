// Reads and matches lists. A line that is not understood is an error, since
// skipping it could leave a parser unprotected.

#include "clang-plugin/List.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace mvx;

static Expected<std::string> readText(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  StringRef Bytes = (*File)->getBuffer();
  ArrayRef<char> Raw(Bytes.data(), Bytes.size());
  std::string Text;
  if (hasUTF16ByteOrderMark(Raw) && convertUTF16ToUTF8String(Raw, Text))
    Bytes = Text;
  if (Bytes.contains('\0'))
    return createStringError(Path + ": the list is not text; save it as UTF-8");
  Bytes.consume_front("\xEF\xBB\xBF");
  return Bytes.str();
}

/// Takes the first line from \p Text, and returns it without its comment.
static StringRef takeLine(StringRef &Text) {
  StringRef Line = Text.take_front(Text.find_first_of("\r\n"));
  Text = Text.drop_front(Line.size());
  Text.consume_front("\r");
  Text.consume_front("\n");
  Line = Line.take_front(std::min(Line.find(" #"), Line.find("\t#"))).trim();
  return Line.starts_with("#") ? "" : Line;
}

static Error checkSection(StringRef Header) {
  if (Header == "[mvx]" || Header == "[*]")
    return Error::success();
  return createStringError("unknown section '" + Header +
                           "'; write '[mvx]', or remove the line");
}

Error List::read(StringRef Path) {
  Expected<std::string> Contents = readText(Path);
  if (!Contents)
    return Contents.takeError();
  StringRef File = Strings.save(Path);
  StringRef Rest = *Contents;
  Error Errors = Error::success();
  for (unsigned Line = 1; !Rest.empty(); ++Line) {
    StringRef Text = takeLine(Rest);
    if (Text.empty())
      continue;
    if (Error E = Text.starts_with("[") ? checkSection(Text)
                                        : parseEntry(Text, File, Line))
      Errors = joinErrors(std::move(Errors),
                          createStringError(File + ":" + Twine(Line) + ": " +
                                            toString(std::move(E))));
  }
  return Errors;
}

static Specificity specificityOf(EntryKind Kind, StringRef Pattern) {
  if (Pattern == "*")
    return {Specificity::Everything, Kind == EntryKind::Source ? 0U : 1U};
  bool IsSource = Kind == EntryKind::Source;
  if (Pattern.find_first_of("*?[{") == StringRef::npos)
    return {IsSource ? Specificity::File : Specificity::Name};
  return {IsSource ? Specificity::Files : Specificity::Names,
          Pattern.size() - Pattern.count('*') - Pattern.count('?')};
}

/// \p Rest follows the property's name. The argument itself can be judged only
/// against a function's types.
static Expected<EntryValue> parseProperty(Property Stated, StringRef Rest,
                                          EntryKind Kind) {
  if (Kind != EntryKind::Function)
    return createStringError("'" + nameOf(Stated) +
                             "' applies only to functions; use 'fun:'");
  bool IsWellFormed = Rest.consume_front("(") && Rest.consume_back(")");
  Rest = Rest.trim();
  if (Rest.empty() ? Stated != Property::Recover : !IsWellFormed)
    return createStringError("'" + nameOf(Stated) +
                             "' needs an argument; put it in parentheses");
  return EntryValue{std::nullopt, Stated, Rest};
}

static Expected<EntryValue> parseValue(StringRef Name, EntryKind Kind) {
  StringRef Head = Name.take_while(isAlpha);
  if (std::optional<Property> Stated = propertyNamed(Head))
    return parseProperty(*Stated, Name.drop_front(Head.size()).ltrim(), Kind);
  std::optional<FunctionRole> Given = roleNamed(Name);
  if (!Given)
    return createStringError(
        "unknown annotation '" + Name +
        "'; use 'untrusted', 'trusted', 'member', 'recover', 'allocator', "
        "'deallocator' or 'range'");
  if (Kind == EntryKind::Global && *Given != FunctionRole::Member)
    return createStringError("a global cannot be '" + Name +
                             "'; use 'member', or 'fun:' for a function");
  return EntryValue{Given, std::nullopt, ""};
}

Error List::parseEntry(StringRef Text, StringRef File, unsigned Line) {
  auto [Prefix, Rest] = Text.split(':');
  // The last one, because of `operator=`.
  auto [Glob, RoleName] = Rest.rsplit('=');
  Prefix = Prefix.trim();
  Glob = Strings.save(Glob.trim());
  RoleName = Strings.save(RoleName.trim());
  if (Glob.empty() || RoleName.empty())
    return createStringError("malformed entry '" + Text +
                             "'; write it like 'fun:parse=untrusted'");

  auto Kind = StringSwitch<std::optional<EntryKind>>(Prefix)
                  .Case("fun", EntryKind::Function)
                  .Case("src", EntryKind::Source)
                  .Case("global", EntryKind::Global)
                  .Default(std::nullopt);
  if (!Kind)
    return createStringError("unknown prefix '" + Prefix +
                             ":'; use 'fun:', 'src:' or 'global:'");
  if (Glob.contains('=') && !Glob.contains("operator") &&
      Kind != EntryKind::Source)
    return createStringError("more than one '=' in '" + Text +
                             "'; put each entry on a line of its own");
  Expected<EntryValue> Value = parseValue(RoleName, *Kind);
  if (!Value)
    return Value.takeError();
  constexpr size_t MaxBraceExpansions = 1024;
  Expected<GlobPattern> Pattern = GlobPattern::create(Glob, MaxBraceExpansions);
  if (!Pattern)
    return createStringError("malformed pattern '" + Glob +
                             "': " + toString(Pattern.takeError()) +
                             "; put '\\' before a literal '[' or '{'");

  Entries.push_back({*Kind, std::move(*Pattern), specificityOf(*Kind, Glob),
                     *Value, Strings.save(Prefix + ":" + Glob + "=" + RoleName),
                     File, Line});
  return Error::success();
}

bool List::has(EntryKind Kind) const {
  return any_of(Entries, [&](const ListEntry &E) { return E.Kind == Kind; });
}

SmallVector<ListEntry *> List::match(EntryKind Kind,
                                     ArrayRef<std::string> Names) {
  SmallVector<ListEntry *> Matches;
  for (ListEntry &Entry : Entries)
    if (Entry.Kind == Kind && any_of(Names, [&](StringRef Name) {
          return Entry.Pattern.match(Name);
        }))
      Matches.push_back(&Entry);
  return Matches;
}
