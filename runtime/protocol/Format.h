// Finds the strings that a printf format reads. Never calls libc.

#ifndef MVX_RUNTIME_PROTOCOL_FORMAT_H
#define MVX_RUNTIME_PROTOCOL_FORMAT_H

#include "runtime/protocol/Basics.h"

namespace mvx {

/// Calls \p Visit(word index, most bytes read) for each `%s` of \p Text, whose
/// arguments are Words[Next] to Words[Count - 1]. Returns false if the format
/// does more than read those strings and scalars, or lacks arguments.
template <typename Visitor>
bool visitFormatStrings(const char *Text, const u64 *Words, u64 Next, u64 Count,
                        Visitor Visit) {
  auto IsOneOf = [](char Character, const char *Set) {
    while (*Set && *Set != Character)
      ++Set;
    return *Set != 0;
  };
  // A width or a precision; negative for none.
  auto Number = [&]() -> i64 {
    if (*Text == '*') {
      ++Text;
      return ++Next <= Count ? static_cast<i32>(Words[Next - 1]) : -1;
    }
    u32 Value = 0;
    for (; *Text >= '0' && *Text <= '9'; ++Text)
      Value = Value * 10 + (*Text - '0');
    return Value;
  };

  while (*Text) {
    if (*Text++ != '%')
      continue;
    while (IsOneOf(*Text, "-+ #0'"))
      ++Text;
    Number();
    i64 Precision = -1;
    if (*Text == '.') {
      ++Text;
      Precision = Number();
    }
    bool Modified = false;
    bool LongDouble = false;
    for (; IsOneOf(*Text, "hlLqjzt"); ++Text) {
      LongDouble = *Text == 'L' || *Text == 'q' || (Modified && *Text == 'l');
      Modified = true;
    }
    char Conversion = *Text++;
    if (Conversion == 's' && !Modified && Next < Count)
      Visit(Next++, Precision < 0 ? ~u64{0} : Precision);
    else if (IsOneOf(Conversion, "aAeEfFgG"))
      Next += LongDouble ? 2 : 1;
    else if (IsOneOf(Conversion, "cdiopuxX"))
      ++Next;
    else if (Conversion != '%')
      return false;
  }
  return Next <= Count;
}

} // namespace mvx

#endif
