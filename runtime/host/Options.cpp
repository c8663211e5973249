// Parses MVX_OPTIONS.

#include "runtime/host/Options.h"
#include "runtime/host/Output.h"
#include "runtime/host/State.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <unistd.h>

namespace mvx {

using std::string_view;

MVX_STATE Options ChosenOptions = {};

/// Removes and returns \p Text up to one of \p Ends, which goes too.
static string_view takeUntil(string_view &Text, string_view Ends) {
  size_t Size = std::min(Text.find_first_of(Ends), Text.size());
  string_view Taken(Text.data(), Size);
  Text.remove_prefix(std::min(Size + 1, Text.size()));
  return Taken;
}

static bool parseNumber(string_view Text, u64 &Number) {
  auto [End, Failure] = std::from_chars(Text.begin(), Text.end(), Number);
  return Failure == std::errc() && End == Text.end();
}

static bool parse(Options::Number &Field, string_view Text,
                  string_view Limits) {
  u64 Least = 0;
  u64 Most = 0;
  parseNumber(takeUntil(Limits, "."), Least);
  takeUntil(Limits, ".");
  parseNumber(Limits, Most);
  return parseNumber(Text, Field) && Least <= Field && Field <= Most;
}

static bool parse(Options::Choice &Field, string_view Text,
                  string_view Choices) {
  for (Field = 0; !Choices.empty(); ++Field)
    if (takeUntil(Choices, "|") == Text)
      return true;
  return false;
}

/// Makes it absolute, since daemons change their folder.
static bool parse(Options::Path &Field, string_view Text,
                  string_view /*Description*/) {
  Field[0] = 0;
  if (Text.empty() || Text == "stderr")
    return true;
  if (Text.front() != '/' && !getcwd(Field, sizeof(Field)))
    return false;
  size_t Used = strlen(Field);
  return Used + snprintf(Field + Used, sizeof(Field) - Used, "%s%.*s",
                         Used ? "/" : "", static_cast<int>(Text.size()),
                         Text.data()) <
         sizeof(Field);
}

[[noreturn]] static void refuse(const char *Source, string_view Key,
                                string_view Value, const char *Values) {
  ChosenOptions.LogPath[0] = 0;
  Output Out = beginReport();
  Out.print("==%d==FATAL: MVX: %s: ", getpid(), Source);
  if (Values)
    Out.print("'%.*s' is not a value of '%.*s', which takes %s\n",
              static_cast<int>(Value.size()), Value.data(),
              static_cast<int>(Key.size()), Key.data(), Values);
  else
    Out.print("unknown option '%.*s'; help=1 lists the options\n",
              static_cast<int>(Key.size()), Key.data());
  Out.flush();
  _exit(1);
}

static void set(const char *Source, string_view Key, string_view Value) {
#define MVX_OPTION(TYPE, FIELD, KEY, DEFAULT, VALUES, HELP)                    \
  if (Key == (KEY)) {                                                          \
    if (!parse(ChosenOptions.FIELD, Value, VALUES))                            \
      refuse(Source, Key, Value, VALUES);                                      \
    return;                                                                    \
  }
#include "runtime/protocol/Options.def"
  refuse(Source, Key, Value, nullptr);
}

/// Separators and quotes are those of the sanitizers.
static void setAll(const char *Source, const char *Given) {
  constexpr string_view Separators = ":, \t\r\n";
  for (string_view Text = Given ? Given : ""; !Text.empty();) {
    size_t Equals = Text.find('=');
    if (Equals >= Text.find_first_of(Separators)) {
      if (string_view Key = takeUntil(Text, Separators); !Key.empty())
        set(Source, Key, "");
      continue;
    }
    string_view Key = takeUntil(Text, "=");
    string_view Ends = Separators;
    if (Text.starts_with('"') || Text.starts_with('\'')) {
      Ends = {Text.data(), 1};
      Text.remove_prefix(1);
    }
    set(Source, Key, takeUntil(Text, Ends));
  }
}

static void printHelp() {
  dprintf(STDERR_FILENO, "MVX_OPTIONS=key=value:key=value\n");
#define MVX_OPTION(TYPE, FIELD, KEY, DEFAULT, VALUES, HELP)                    \
  dprintf(STDERR_FILENO, "  %s=%s (%s)\n      %s\n", KEY, DEFAULT, VALUES,     \
          HELP);
#include "runtime/protocol/Options.def"
}

void readOptions(const char *ProgramDefaults) {
#define MVX_OPTION(TYPE, FIELD, KEY, DEFAULT, VALUES, HELP)                    \
  parse(ChosenOptions.FIELD, DEFAULT, VALUES);
#include "runtime/protocol/Options.def"
  setAll("__mvx_default_options", ProgramDefaults);
  setAll("MVX_OPTIONS", secure_getenv("MVX_OPTIONS"));
  if (ChosenOptions.Help)
    printHelp();
}

} // namespace mvx
