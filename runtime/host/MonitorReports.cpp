// One message for each way in which a follower process or the monitor can fail.

#include "runtime/host/MonitorReports.h"

#include "runtime/host/Fatal.h"

#include <cstring>

namespace mvx {
namespace {

constexpr char CannotGoOn[] =
    "gates cannot be checked without it. Find what sent the signal, or use "
    "MVX_OPTIONS=placement=thread";

const char *describe(StartStep Step) {
  switch (Step) {
  case StartStep::Fork:
    return "creating a process failed";
  case StartStep::Detach:
    return "separating it from the program failed";
  case StartStep::Watch:
    return "the monitor cannot watch the program";
  case StartStep::FindChannel:
    return "too many are running";
  case StartStep::Map:
    return "mapping its memory failed";
  case StartStep::Trace:
    return "ptrace was denied";
  case StartStep::Seal:
    return "its seccomp filter was refused";
  case StartStep::None:
    break;
  }
  return "it exited early";
}

} // namespace

void fatalCannotStartFollower(Refusal Why) {
  // Unlike strerror, this neither allocates nor depends on the locale.
  const char *Error = strerrordesc_np(Why.Errno);
  fatal("cannot start a follower process: %s (%s). Lift that limit, or use "
        "MVX_OPTIONS=placement=thread",
        describe(Why.Step), Error ? Error : "unknown error");
}

void fatalMonitorEnded(const MonitorRegion &Region, i32 Pid) {
  switch (Region.State) {
  case MonitorState::FollowerKilled:
    fatal("follower process %d was killed; %s", Region.CulpritPid, CannotGoOn);
  case MonitorState::FollowerStopped:
    fatal("follower process %d was stopped; %s", Region.CulpritPid, CannotGoOn);
  case MonitorState::FollowerOutOfMemory:
    fatal("follower process %d ran out of memory. Raise the limit on address "
          "space (ulimit -v) or vm.max_map_count",
          Region.CulpritPid);
  case MonitorState::FollowerUntraceable:
    fatal("follower process %d can no longer be traced. Allow ptrace, or use "
          "MVX_OPTIONS=placement=thread",
          Region.CulpritPid);
  default:
    fatal("monitor process %d was killed; %s", Pid, CannotGoOn);
  }
}

void fatalMonitorStopped(i32 Pid) {
  fatal("monitor process %d was stopped; %s", Pid, CannotGoOn);
}

void fatalFollowerStuck() {
  fatal("a follower process is stuck: it has diverged into a loop, or gets no "
        "processor time. On an overloaded machine, raise follower_timeout_ms "
        "in MVX_OPTIONS");
}

void fatalFollowerMisbehaved(const char *What) {
  fatal("a follower process %s, so its memory is corrupt. Treat the input as "
        "an attack; placement=thread may tell more",
        What);
}

void fatalFollowerLeftBehind() {
  fatal("a fork left a running gate without its follower process. Fork outside "
        "signal handlers, or use MVX_OPTIONS=placement=thread");
}

} // namespace mvx
