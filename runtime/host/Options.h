// The run-time options. runtime/protocol/Options.def declares them.

#ifndef MVX_RUNTIME_HOST_OPTIONS_H
#define MVX_RUNTIME_HOST_OPTIONS_H

#include "runtime/host/State.h"
#include "runtime/protocol/Basics.h"

#include <climits>

namespace mvx {

enum class Placement : u8 { Auto, Thread, Process };

struct Options {
  using Number = u64;
  using Choice = u8; ///< The position in the list of choices.
  using Path = char[PATH_MAX];
#define MVX_OPTION(TYPE, FIELD, ...) TYPE FIELD;
#include "runtime/protocol/Options.def"

  bool onlyLogs() const { return OnDivergence == 1; }
  Placement placement() const { return static_cast<Placement>(Where); }
};

/// Reads the defaults, then \p ProgramDefaults, then MVX_OPTIONS. A mistake
/// ends the process.
void readOptions(const char *ProgramDefaults);

MVX_EXTERN_STATE Options ChosenOptions;

inline const Options &options() { return ChosenOptions; }

} // namespace mvx

#endif
