// What the link step decided about a program, read back from the linked file.
// docs/explain.md describes the JSON that these types mirror.

#ifndef MVX_TOOLS_MVX_DECISIONS_H
#define MVX_TOOLS_MVX_DECISIONS_H

#include "llvm/Support/JSON.h"

#include <optional>
#include <string>
#include <vector>

namespace mvx {

/// Static functions of different units may share a name.
struct Reference {
  std::string Name;
  std::string Unit;

  bool operator==(const Reference &) const = default;
};

struct Symbol : Reference {
  std::string File;
  uint64_t Line = 0;
  /// What first referred to it, or what it was inlined into.
  std::optional<Reference> From;

  /// `file:line`, or the unit if the line is not known.
  std::string place() const;
};

struct Gate : Symbol {
  bool Declared = false;
  std::string Handler;
  std::string PointerList;
  uint64_t Locals = 0;
  uint64_t LocalBytes = 0;
  uint64_t PrivateLocals = 0;
  uint64_t PrivateBytes = 0;
  bool Recovers = false;
  std::vector<std::string> Commits;
};

struct Member : Symbol {
  std::string Kind;
  bool Inlined = false;
};

struct CalledOut {
  std::string Name;
  std::string Class;
  std::vector<std::string> Callers;
};

struct LeftOutFunction : Reference {
  /// Names it in a list, before the `=`.
  std::string Entry;
};

struct LeftOutSlot {
  std::string Slot;
  Symbol Caller; ///< With the place of the call.
  std::vector<LeftOutFunction> Functions;
};

struct UsedEntry {
  std::string File;
  uint64_t Line = 0;
  std::string Text;
  bool Matched = false;
};

struct Decisions {
  /// Fails, with the remedy, unless this version of PMVX linked \p Program.
  static llvm::Expected<Decisions> read(llvm::StringRef Program);

  std::string Program;
  llvm::json::Value Document = nullptr;
  std::vector<Gate> Gates;
  std::vector<Member> Members;
  std::vector<Symbol> Trusted;
  std::vector<CalledOut> CallOuts;
  std::vector<LeftOutSlot> LeftOut;
  std::vector<std::string> Outside;
  std::vector<std::string> NoBitcode;
  std::vector<UsedEntry> ListEntries;
};

} // namespace mvx

#endif
