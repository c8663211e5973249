// Drives ProcessFollower and the real monitor with a mock variant. It stands in
// for the rest of the host runtime. The argument names the scenario.

#include "MockVariant.h"

#include "runtime/host/Fatal.h"
#include "runtime/host/Faults.h"
#include "runtime/host/Options.h"
#include "runtime/host/ProcessFollower.h"
#include "runtime/host/Shadow.h"

#include <cassert>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

using namespace mvx;

void mvx::fatal(const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  vprintf(Format, Arguments);
  va_end(Arguments);
  exit(1);
}

constinit Options mvx::ChosenOptions = {};
[[gnu::constructor]] static void chooseOptions() {
  ChosenOptions.FollowerTimeoutMs = getenv("IMPATIENT") ? 500 : 20000;
}

void *mvx::mapOwn(u64 Size) {
  return toPointer<void>(alignUp(mapZeroes(0, Size + ChunkSize), ChunkSize));
}
void mvx::unmapOwn(void *Memory, u64 Size) { munmap(Memory, Size); }
void mvx::setOwn(u64, bool) {}

void mvx::armFaultHandler() {
  struct sigaction Action = {};
  Action.sa_flags = SA_SIGINFO | SA_RESTART;
  Action.sa_sigaction = [](int, siginfo_t *Info, void *) {
    if (!monitorEnded(*Info))
      abort();
  };
  sigaction(SIGBUS, &Action, nullptr);
}

namespace {

constexpr u64 TableWord = 0x7ab1e;

struct Subject : ProcessFollower {
  Subject() { begin({}); }

  void begin(Range State) {
    start({mockImage(), StackBottom, {toAddress(&TableWord), WordSize}, State},
          /*Required=*/true);
  }
  bool order(const Order &Given) {
    return feed(reinterpret_cast<const u8 *>(&Given), sizeof(Given));
  }
  u64 sum() {
    order({Verb::Tell});
    const Request &Told = await();
    assert(Told.Kind == RequestKind::Call && Told.Words[1] == TableWord);
    return Told.Words[0];
  }
  void expectBytes(u64 Offset, u64 Size) {
    const u8 *Bytes = take(Size);
    for (u64 I = 0; I < Size; ++I)
      assert(Bytes[I] == mockByte(Offset + I));
  }
  void expectFault(FaultKind Kind) {
    const Request &Told = await();
    assert(Told.Kind == RequestKind::Fault && FaultKind{Told.Count} == Kind);
    assert(backtrace().Depth >= 1);
  }

  u64 StackBottom = toAddress(mapOwn(VariantStackSize));
};

bool hasChildren() { return waitpid(-1, nullptr, WNOHANG | __WALL) >= 0; }

/// Many times the ring's size, in pieces that split the orders.
void stream() {
  Subject Follower;
  std::vector<Order> Orders(100000, {Verb::Add, 3});
  const u8 *Bytes = reinterpret_cast<const u8 *>(Orders.data());
  for (u64 Done = 0; Done < Orders.size() * sizeof(Order); Done += 75)
    assert(Follower.feed(Bytes + Done, 75));
  for (unsigned I = 0; I < 20000; ++I)
    assert(Follower.sum() == 300000);
}

void commit() {
  Subject Follower;
  Follower.order({Verb::Commit, 5000});
  assert(Follower.await().WrittenCount == 5000);
  for (u64 I = 0; I < 5000; ++I) {
    WrittenLine Line;
    memcpy(&Line, Follower.take(sizeof(Line)), sizeof(Line));
    assert(Line.Address == (I % 3 ? MockData + I * LineSize : 0));
    if (Line.Address)
      Follower.expectBytes(I * LineSize, LineSize);
  }
  assert(Follower.sum() == 0);
}

void check() {
  Subject Follower;
  Follower.order({Verb::Show, 100 * PageSize + 1});
  assert(Follower.await().Inputs[0].Bytes.Size == 100 * PageSize + 1);
  for (u64 I = 0; I < 100; ++I)
    Follower.expectBytes(I * PageSize, PageSize);
  Follower.expectBytes(100 * PageSize, 1);
  assert(Follower.sum() == 0);
}

void diverge() {
  Subject Follower;
  Follower.order({Verb::Diverge});
  while (Follower.order({Verb::Add})) {
  }
  assert(Follower.await().Diverged && Follower.backtrace().Depth >= 1);
}

void recall() {
  Subject Follower;
  Follower.order({Verb::Add, 7});
  assert(Follower.sum() == 7);
  Follower.recall();
  assert(!Follower.engage());
  u64 Top = Follower.StackBottom + VariantStackSize;
  u64 Begin = toPointer<Control>(Top)[-1].Variant.StackPointer - 128;
  Follower.begin({Begin, Top - Begin});
  assert(Follower.sum() == 7);
}

void crash() {
  Subject Follower;
  Follower.order({Verb::Crash, toAddress(&Follower)}); // The host's memory.
  while (Follower.order({Verb::Add})) {
  }
  Follower.expectFault(FaultKind::Signal);
}

/// As after setuid, which denies even a tracer the follower's memory.
void crashUnprivileged() {
  constexpr uid_t Nobody = 65534;
  assert(geteuid() != 0 || setuid(Nobody) == 0);
  crash();
}

void filter() {
  constexpr u64 Flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  const Order Forbidden[] = {
      {Verb::Call, SYS_getpid},
      {Verb::Call, SYS_mprotect, {MockData, PageSize, PROT_READ | PROT_EXEC}},
      {Verb::Call, SYS_mmap, {MockData, ChunkSize, PROT_EXEC, Flags}},
      {Verb::Call, SYS_mremap, {MockData, PageSize, ChunkSize, MREMAP_MAYMOVE}},
      {Verb::Call, SYS_futex, {MockData, FUTEX_LOCK_PI}},
  };
  for (const Order &Call : Forbidden) {
    Subject Follower;
    Follower.order(Call);
    Follower.expectFault(FaultKind::SystemCall);
    Follower.end();
  }
  Subject Follower;
  Follower.order(
      {Verb::Call,
       SYS_mremap,
       {MockData, ChunkSize, ChunkSize, MREMAP_MAYMOVE | MREMAP_FIXED}});
  assert(Follower.sum() == 0);
}

void reuse() {
  Subject Follower;
  for (u32 I = 0; I < ChannelCount + 100; ++I) {
    Follower.order({Verb::Add, I});
    assert(Follower.sum() == I);
    Follower.begin({});
  }
}

void retire() {
  Subject Follower;
  retireMonitor();
  assert(Follower.sum() == 0);
  Follower.disengage();
  assert(Follower.engage());
  Follower.disengage();
  retireMonitor();
  assert(!Follower.engage() && !hasChildren());
}

void threads() {
  std::vector<std::jthread> Threads;
  for (unsigned I = 0; I < 8; ++I)
    Threads.emplace_back([] {
      Subject Follower;
      for (unsigned Round = 0; Round < 200; ++Round) {
        if (!Follower.engage())
          Follower.begin({});
        assert(Follower.sum() == 0);
        Follower.disengage();
        retireMonitor();
      }
    });
  Threads.clear();
  retireMonitor();
  assert(!hasChildren());
}

void forks() {
  Subject Follower;
  Follower.order({Verb::Add, 1});
  for (bool RunsHandlers : {true, false}) {
    if (_Fork() == 0) {
      if (RunsHandlers)
        forgetMonitor();
      assert(!Follower.engage());
      Follower.begin({});
      assert(Follower.sum() == 0);
      Follower.disengage();
      retireMonitor();
      _exit(0);
    }
    int Status = -1;
    assert(wait(&Status) > 0 && Status == 0);
  }
  assert(Follower.sum() == 1);
}

template <Verb What> void misbehave() {
  Subject Follower;
  Follower.order({What});
  Follower.await();
}

} // namespace

int main(int, char **Argv) {
  const std::pair<const char *, void (*)()> Scenarios[] = {
      {"stream", stream},
      {"commit", commit},
      {"check", check},
      {"diverge", diverge},
      {"recall", recall},
      {"crash", crash},
      {"crash-unprivileged", crashUnprivileged},
      {"filter", filter},
      {"reuse", reuse},
      {"retire", retire},
      {"threads", threads},
      {"fork", forks},
      {"loop", misbehave<Verb::Loop>},
      {"overstate", misbehave<Verb::Overstate>},
  };
  for (auto [Name, Run] : Scenarios)
    if (strcmp(Name, Argv[1]) == 0)
      return Run(), 0;
  return 2;
}
