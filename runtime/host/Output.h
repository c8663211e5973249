// Where reports and statistics go.

#ifndef MVX_RUNTIME_HOST_OUTPUT_H
#define MVX_RUNTIME_HOST_OUTPUT_H

#include "runtime/protocol/Basics.h"

#include <cstdarg>
#include <span>

namespace mvx {

/// Collects text, so that one write keeps it together among other processes'.
class Output {
public:
  explicit Output(std::span<char> Room) : Room(Room) {}

  [[gnu::format(printf, 2, 3)]] void print(const char *Format, ...);
  void printList(const char *Format, va_list Arguments);
  void flush();

private:
  std::span<char> Room;
  u64 Used = 0;
};

/// Begins a report, with signals blocked. Other threads that try wait.
Output beginReport();
/// For a report after which the process goes on.
void endReport(Output &Said);

/// Flushes, and ends the process with SIGABRT, whatever its handlers.
[[noreturn]] void abortWith(Output &Said);

} // namespace mvx

#endif
