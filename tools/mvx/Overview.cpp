// `mvx explain PROGRAM`: the whole compartment, one section for each kind of
// thing in it.

#include "tools/mvx/Explain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace mvx {
namespace {

struct Row {
  std::string Name;
  std::string Remark;

  auto operator<=>(const Row &) const = default;
};

} // namespace

static void printHeading(raw_ostream &Out, const Twine &Title, size_t Count) {
  Out << '\n';
  WithColor(Out, raw_ostream::SAVEDCOLOR, /*Bold=*/true)
      << Title << " (" << Count << ")\n";
}

static void printSection(raw_ostream &Out, const Twine &Title,
                         std::vector<Row> Rows) {
  if (Rows.empty())
    return;
  // One long C++ name must not push all the remarks off the screen.
  constexpr size_t MaxWidth = 44;
  size_t Width = 0;
  for (const Row &Each : Rows)
    if (Each.Name.size() <= MaxWidth)
      Width = std::max(Width, Each.Name.size());
  sort(Rows);
  printHeading(Out, Title, Rows.size());
  for (const Row &Each : Rows)
    Out << "  " << left_justify(Each.Name, Width) << "  " << Each.Remark
        << '\n';
}

static std::vector<Row> gateRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const Gate &Each : Decided.Gates)
    Rows.push_back(
        {Each.Name, Each.place() +
                        (Each.Declared ? ", declared"
                                       : ", because the compartment "
                                         "stores its address") +
                        (Each.PointerList.empty() ? "" : ", pointer list")});
  return Rows;
}

static std::vector<Row> randomisationRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const Gate &Each : Decided.Gates)
    if (Each.Locals != 0)
      Rows.push_back({Each.Name, formatv("{0} of {1} locals, {2} of {3} bytes",
                                         Each.PrivateLocals, Each.Locals,
                                         Each.PrivateBytes, Each.LocalBytes)});
  return Rows;
}

static std::vector<Row> recoveryRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const Gate &Each : Decided.Gates) {
    if (Each.Recovers && Each.Commits.empty())
      Rows.push_back({Each.Name, "can always be undone"});
    else if (Each.Recovers)
      Rows.push_back(
          {Each.Name, "can be undone until " + join(Each.Commits, "; or ")});
  }
  return Rows;
}

static std::vector<Row> memberRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const Member &Each : Decided.Members)
    Rows.push_back({Each.Name, Each.place() +
                                   (Each.Kind == "table" ? ", table" : "") +
                                   (Each.Inlined ? ", inlined" : "")});
  return Rows;
}

static std::vector<Row> trustedRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const Symbol &Each : Decided.Trusted)
    Rows.push_back(
        {Each.Name,
         Each.place() + (Each.From ? ", used by " + Each.From->Name : "")});
  return Rows;
}

static std::vector<Row> callOutRows(const Decisions &Decided, StringRef Class) {
  constexpr size_t MaxCallers = 3;
  std::vector<Row> Rows;
  for (const CalledOut &Each : Decided.CallOuts) {
    if (Each.Class != Class)
      continue;
    std::string Remark =
        "from " + join(ArrayRef(Each.Callers).take_front(MaxCallers), ", ");
    if (Each.Callers.size() > MaxCallers)
      Remark += " and " + utostr(Each.Callers.size() - MaxCallers) + " more";
    Rows.push_back({Each.Name, Remark});
  }
  return Rows;
}

static std::vector<Row> unmatchedRows(const Decisions &Decided) {
  std::vector<Row> Rows;
  for (const UsedEntry &Each : Decided.ListEntries)
    if (!Each.Matched)
      Rows.push_back({Each.Text, Each.File + ":" + utostr(Each.Line)});
  return Rows;
}

static void printGenerated(const Decisions &Decided, raw_ostream &Out) {
  std::vector<StringRef> Functions;
  for (const Gate &Each : Decided.Gates)
    for (StringRef Code :
         {StringRef(Each.Handler), StringRef(Each.PointerList)})
      if (!Code.empty())
        Functions.push_back(Code);
  if (Functions.empty())
    return;
  printHeading(Out, "Generated handlers and pointer lists", Functions.size());
  for (StringRef Code : Functions)
    for (StringRef Line : split(Code.rtrim(), '\n'))
      Out.indent(Line.empty() ? 0 : 2) << Line << '\n';
}

/// In the form of a list, so that it can be pasted into one.
static void printLeftOut(const Decisions &Decided, raw_ostream &Out) {
  if (Decided.LeftOut.empty())
    return;
  printHeading(Out, "Pointers to functions that were left out",
               Decided.LeftOut.size());
  Out << "  # These run unprotected. Add the lines to a list to bring them "
         "in,\n  # or write '=trusted' where that is intended.\n";
  for (const LeftOutSlot &Each : Decided.LeftOut) {
    Out << "\n  # " << Each.Caller.place() << ": " << Each.Caller.Name
        << " calls through " << Each.Slot << '\n';
    for (const LeftOutFunction &Target : Each.Functions) {
      Out << "  " << Target.Entry << "=member";
      if (Target.Entry != "fun:" + Target.Name)
        Out << " # " << Target.Name;
      Out << '\n';
    }
  }
}

void printOverview(const Decisions &Decided, raw_ostream &Out) {
  Out << Decided.Program << ": ";
  if (Decided.Gates.empty()) {
    Out << "no gates, so nothing in it is protected; mark a function "
           "mvx_untrusted\n";
  } else {
    size_t Inside = count_if(Decided.Members, [](const Member &Each) {
      return Each.Kind == "function" && !Each.Inlined;
    });
    Out << Inside << " of "
        << Inside + Decided.Outside.size() + Decided.Trusted.size()
        << " functions with bitcode are in the compartment\n";
  }
  printSection(Out, "Gates", gateRows(Decided));
  printSection(Out, "Gates that recover", recoveryRows(Decided));
  printSection(Out, "Private locals, stored under keys",
               randomisationRows(Decided));
  printSection(Out, "Members", memberRows(Decided));
  printSection(Out, "Trusted", trustedRows(Decided));
  for (StringRef Class : {"local", "forwarded", "checked", "opaque"})
    printSection(Out, "Call-outs, " + Class, callOutRows(Decided, Class));
  printGenerated(Decided, Out);
  // Last, what needs the user's attention.
  printSection(Out, "List entries that match nothing", unmatchedRows(Decided));
  printLeftOut(Decided, Out);
}

} // namespace mvx
