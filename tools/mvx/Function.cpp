// `mvx explain PROGRAM FUNCTION`: why a function is in the compartment or out
// of it. A name can have several answers: overloads, statics of different
// units, or a function of which only an inlined copy is inside.

#include "tools/mvx/Explain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mvx {

/// As a list names it: `int ns::A<char>::get<int>(long)` gives
/// `ns::A::get`.
static std::string plainName(StringRef Name) {
  std::string Plain;
  unsigned Depth = 0;
  while (!Name.empty()) {
    if (Name.consume_front("(anonymous namespace)::"))
      continue;
    if (Depth == 0 && StringRef(Plain).ends_with("operator")) {
      StringRef Sign = Name.take_front(Name.find('(', 1));
      return Plain + Sign.str();
    }
    char Next = Name.front();
    Name = Name.drop_front();
    if (Next == '<' || Next == '[')
      ++Depth;
    else if (Depth != 0)
      Depth -= Next == '>' || Next == ']';
    else if (Next == '(')
      break;
    else if (Next == ' ')
      Plain.clear(); // That was the result's type.
    else
      Plain += Next;
  }
  return Plain;
}

namespace {

struct Answer {
  std::string Name;
  bool Inside;
  StringRef Reason; ///< One word, for scripts.
  std::string Text;
  /// From a gate or an annotated member, to the function.
  std::vector<const Symbol *> Chain = {};
  const Gate *Entered = nullptr;
};

class Question {
public:
  Question(const Decisions &Decided, StringRef Name)
      : Decided(Decided), Wanted(demangle(Name)) {}

  std::vector<Answer> answer() {
    for (const Member &Each : Decided.Members)
      if (isWanted(Each.Name))
        addMember(Each);
    for (const Symbol &Each : Decided.Trusted)
      if (isWanted(Each.Name))
        Answers.push_back({Each.Name, false, "trusted",
                           "it is trusted, so it runs once, in the host",
                           chainTo(Each)});
    for (const std::string &Name : Decided.Outside)
      if (isWanted(Name))
        addUnreached(Name);
    for (const std::string &Name : Decided.NoBitcode)
      if (isWanted(Name))
        addWithoutBitcode(Name);
    if (none_of(Answers, [](const Answer &Each) { return Each.Inside; }))
      addInlinedNamesakes();
    // The link-time optimiser may call what no unit did.
    if (Answers.empty() && callOutNamed(Wanted))
      addWithoutBitcode(Wanted);
    return std::move(Answers);
  }

  /// Empty if no name is close.
  std::string nearestName() const {
    constexpr unsigned MaxTypos = 2;
    std::string Nearest;
    unsigned Least = std::min<size_t>(MaxTypos, Wanted.size() / 3) + 1;
    auto Consider = [&](StringRef Name) {
      std::string Plain = plainName(Name);
      unsigned Typos = StringRef(Plain).edit_distance(Wanted, true, MaxTypos);
      if (Typos < Least)
        std::tie(Least, Nearest) = std::pair(Typos, Plain);
    };
    for (const Member &Each : Decided.Members)
      Consider(Each.Name);
    for (const Symbol &Each : Decided.Trusted)
      Consider(Each.Name);
    for_each(Decided.Outside, Consider);
    return Nearest;
  }

private:
  bool isWanted(StringRef Name) const {
    return Name == Wanted ||
           StringRef("::" + plainName(Name)).ends_with("::" + Wanted);
  }

  const CalledOut *callOutNamed(StringRef Name) const {
    auto Found = find_if(Decided.CallOuts, [&](const CalledOut &Each) {
      return Each.Name == Name;
    });
    return Found == Decided.CallOuts.end() ? nullptr : &*Found;
  }

  std::vector<const Symbol *> chainTo(const Symbol &Last) const {
    std::vector<const Symbol *> Chain{&Last};
    while (Chain.front()->From) {
      auto Previous = find_if(Decided.Members, [&](const Member &Each) {
        return *Chain.front()->From == static_cast<const Reference &>(Each) &&
               !is_contained(Chain, &Each);
      });
      if (Previous == Decided.Members.end())
        break;
      Chain.insert(Chain.begin(), &*Previous);
    }
    return Chain;
  }

  void addMember(const Member &Found) {
    auto Entered = find_if(Decided.Gates, [&](const Reference &Each) {
      return Each == static_cast<const Reference &>(Found);
    });
    auto Add = [&](StringRef Reason, const Twine &Text) {
      Answers.push_back({Found.Name, true, Reason, Text.str(), chainTo(Found),
                         Entered == Decided.Gates.end() ? nullptr : &*Entered});
    };
    if (Entered != Decided.Gates.end() && Entered->Declared)
      Add("gate", "it is a gate, marked untrusted");
    else if (Entered != Decided.Gates.end())
      Add("stored", "it is a gate, because the compartment stores its address");
    else if (!Found.From)
      Add("annotated", "it is marked as a member");
    else if (Found.Inlined)
      Add("inlined", "it was inlined into " + Found.From->Name);
    else
      Add("reached", Found.From->Name + " refers to it");
  }

  /// Line tables keep no class or namespace, so this match is less certain.
  void addInlinedNamesakes() {
    std::string Plain = plainName(Wanted);
    StringRef Last = StringRef(Plain).rsplit("::").second;
    if (Plain != Wanted && Last.empty())
      Last = Plain;
    for (const Member &Each : Decided.Members)
      if (Each.Inlined && plainName(Each.Name) == Last)
        addMember(Each);
  }

  void addUnreached(const std::string &Name) {
    for (const LeftOutSlot &Slot : Decided.LeftOut)
      for (const LeftOutFunction &Target : Slot.Functions)
        if (Target.Name == Name) {
          Answers.push_back(
              {Name, false, "left-out",
               formatv("{0} ({1}) may call it, unprotected, through {2}; add "
                       "'{3}=member' to a list to bring it in",
                       Slot.Caller.Name, Slot.Caller.place(), Slot.Slot,
                       Target.Entry)});
          return;
        }
    Answers.push_back({Name, false, "not-reached",
                       "no gate or member refers to it; mark it mvx_untrusted "
                       "or mvx_member to bring it in"});
  }

  void addWithoutBitcode(const std::string &Name) {
    const CalledOut *Called = callOutNamed(Name);
    if (Called && Called->Class == "local") {
      Answers.push_back({Name, true, "local",
                         "each variant runs the toolchain's own copy of it"});
      return;
    }
    std::string Text = "it has no bitcode, since it is in another module or "
                       "was not compiled by mvx-clang";
    if (Called)
      Text += formatv("; it is a call-out of class {0}, from {1}",
                      Called->Class, join(Called->Callers, ", "));
    Answers.push_back({Name, false, "no-bitcode", Text});
  }

  const Decisions &Decided;
  std::string Wanted;
  std::vector<Answer> Answers;
};

} // namespace

static json::Value toJSON(const Answer &Given) {
  auto Name = [](const Symbol *Link) { return Link->Name; };
  return json::Object{{"name", Given.Name},
                      {"inside", Given.Inside},
                      {"reason", Given.Reason},
                      {"text", Given.Text},
                      {"chain", json::Array(map_range(Given.Chain, Name))}};
}

static void print(const Answer &Given, raw_ostream &Out) {
  Out << Given.Name << (Given.Inside ? " is in" : " is outside")
      << " the compartment: " << Given.Text << '\n';
  for (const Symbol *Link : Given.Chain)
    Out << (Link == Given.Chain.front() ? "     " : "  -> ") << Link->Name
        << "  " << Link->place() << '\n';
  if (!Given.Entered)
    return;
  for (const std::string &Code :
       {Given.Entered->Handler, Given.Entered->PointerList})
    if (!Code.empty())
      Out << '\n' << Code;
}

Error explainFunction(const Decisions &Decided, StringRef Name, bool AsJSON,
                      raw_ostream &Out) {
  Question Asked(Decided, Name);
  std::vector<Answer> Answers = Asked.answer();
  if (Answers.empty()) {
    std::string Nearest = Asked.nearestName();
    return createStringError(
        "'" + Name + "' is unknown in " + Decided.Program +
        (Nearest.empty() ? ": it was not linked, is unused, or was inlined "
                           "into the host's code only"
                         : "; did you mean '" + Nearest + "'?"));
  }
  if (AsJSON)
    Out << formatv("{0:2}\n",
                   json::Value(json::Array(map_range(Answers, toJSON))));
  else
    interleave(
        Answers, [&](const Answer &Each) { print(Each, Out); },
        [&] { Out << '\n'; });
  return Error::success();
}

} // namespace mvx
