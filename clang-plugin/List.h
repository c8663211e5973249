// The files of -fmvx-list, which annotate a program without touching it.
//
// The format is that of llvm::SpecialCaseList. That class cannot tell which of
// its entries matched or which is the more specific, and we need both.

#ifndef MVX_CLANG_PLUGIN_LIST_H
#define MVX_CLANG_PLUGIN_LIST_H

#include "clang-plugin/Role.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/StringSaver.h"
#include <compare>
#include <vector>

namespace mvx {

enum class EntryKind : std::uint8_t { Function, Source, Global };

/// Decides between two claims on one function: the greater wins.
struct Specificity {
  enum Tier : std::uint8_t { Everything, Files, File, Names, Name };

  Tier Level;
  /// How much of a wildcard pattern is spelled out.
  size_t Literals = 0;

  auto operator<=>(const Specificity &) const = default;
};

/// What follows the `=`: a role, or a property with its argument.
struct EntryValue {
  std::optional<FunctionRole> Given;
  std::optional<Property> Stated;
  llvm::StringRef Argument;
};

struct ListEntry {
  EntryKind Kind;
  llvm::GlobPattern Pattern;
  Specificity Rank;
  EntryValue Value;
  /// The entry without spaces or comment.
  llvm::StringRef Text;
  llvm::StringRef File;
  unsigned Line;
  bool Matched = false;
};

class List {
public:
  /// Adds the entries of a file. There is an error for each malformed line.
  llvm::Error read(llvm::StringRef Path);

  llvm::ArrayRef<ListEntry> entries() const { return Entries; }
  bool has(EntryKind Kind) const;

  /// The entries of \p Kind that match any of \p Names.
  llvm::SmallVector<ListEntry *> match(EntryKind Kind,
                                       llvm::ArrayRef<std::string> Names);

private:
  llvm::Error parseEntry(llvm::StringRef Text, llvm::StringRef File,
                         unsigned Line);

  llvm::BumpPtrAllocator Storage;
  llvm::StringSaver Strings{Storage};
  std::vector<ListEntry> Entries;
};

} // namespace mvx

#endif
