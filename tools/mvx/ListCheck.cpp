// `mvx explain --list FILE PROGRAM...`: finds entries that had no effect.
//
// The link step can only warn of them, because one list may serve several
// modules. Given all of those, an entry that matches nothing is a mistake.

#include "clang-plugin/List.h"
#include "tools/mvx/Explain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace mvx {

Error checkLists(ArrayRef<std::string> Lists, ArrayRef<Decisions> Programs,
                 raw_ostream &Out) {
  List Given;
  for (const std::string &Path : Lists) {
    size_t Before = Given.entries().size();
    if (Error Failure = Given.read(Path))
      return Failure;
    if (Given.entries().size() == Before)
      return createStringError(
          Path + ": the list has no entries, so it protects nothing");
  }

  // By text alone: the list may have been moved or rearranged since.
  StringMap<bool> Matched;
  for (const Decisions &Program : Programs)
    for (const UsedEntry &Each : Program.ListEntries)
      Matched[Each.Text] |= Each.Matched;

  std::string Names = join(
      map_range(Programs,
                [](const Decisions &Each) { return StringRef(Each.Program); }),
      ", ");
  Error Failures = Error::success();
  for (const ListEntry &Each : Given.entries()) {
    std::string Text =
        json::isUTF8(Each.Text) ? Each.Text.str() : json::fixUTF8(Each.Text);
    if (Matched.lookup(Text))
      continue;
    std::string Problem =
        Matched.contains(Text)
            ? "matches nothing in " + Names
            : "was not used to build " + Names +
                  "; build again with -fmvx-list=" + Each.File.str();
    Failures = joinErrors(std::move(Failures),
                          createStringError(Each.File + ":" + Twine(Each.Line) +
                                            ": '" + Text + "' " + Problem));
  }
  if (Failures)
    return Failures;
  Out << "every entry matches (" << Given.entries().size() << " checked)\n";
  return Error::success();
}

} // namespace mvx
