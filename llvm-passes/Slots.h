// Names for the places that a code pointer passes through on its way to a call.
//
// A slot's name is the same in every unit, so the link step joins what the
// units recorded by comparing strings. It is a SlotKind and then its detail.

#ifndef MVX_LLVM_PASSES_SLOTS_H
#define MVX_LLVM_PASSES_SLOTS_H

#include "llvm/IR/GlobalValue.h"

#include <optional>
#include <string>

namespace mvx {

enum class SlotKind : char {
  Function = 'F',  ///< `SYMBOL`: not a place, but the address itself.
  Global = 'G',    ///< `SYMBOL`: a variable, or all of a table.
  Field = 'M',     ///< `OFFSET TYPE`: in any object of the type, if known.
  Virtual = 'V',   ///< `INDEX`: in any vtable.
  Parameter = 'P', ///< `INDEX SYMBOL`
  Result = 'R',    ///< `SYMBOL`
  Behind = '*',    ///< `SLOT`: the table that it points to.
  AddressOf = '&', ///< `SLOT`: a pointer to that table.
};

inline SlotKind kindOf(llvm::StringRef Slot) { return SlotKind{Slot.front()}; }
inline llvm::StringRef detailOf(llvm::StringRef Slot) {
  return Slot.drop_front();
}
inline std::string slotName(SlotKind Kind, const llvm::Twine &Detail) {
  return (llvm::Twine(static_cast<char>(Kind)) + Detail).str();
}

/// A local symbol's name is followed by a tab and a digest of its unit's.
std::string slotSymbol(const llvm::GlobalValue &Symbol);

/// What a load through the value of \p Slot reads. Only one level is followed.
std::optional<std::string> slotBehind(llvm::StringRef Slot);

} // namespace mvx

#endif
