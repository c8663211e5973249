// The runtime's accesses survive faults, and the program never sees its handler.
// RUN: %plaincxx %internals %s %runtime -o %t && %t

#include "runtime/host/Faults.h"
#include "Inputs/probe.h"
#include "runtime/host/HostCalls.h"
#include "runtime/host/Shadow.h"
#include "runtime/protocol/CallOuts.h"

#include <csignal>
#include <cstring>
#include <random>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace mvx;

static u8 *mapPage(int Protection, int File = -1) {
  return static_cast<u8 *>(mmap(nullptr, PageSize, Protection,
                                MAP_PRIVATE | (File < 0 ? MAP_ANONYMOUS : 0),
                                File, 0));
}

static void merges() {
  std::mt19937_64 Random(1);
  for (unsigned Round = 0; Round < 5000; ++Round) {
    u8 To[LineSize] = {};
    u8 From[LineSize];
    u64 Changed[LineSize / 64];
    for (u8 &Byte : From)
      Byte = Random() | 1;
    for (u64 &Bits : Changed) {
      u64 Shapes[] = {
          0, ~u64{0}, Random() & Random(), // NOLINT(misc-redundant-expression)
          Random() | Random() | Random()}; // NOLINT(misc-redundant-expression)
      Bits = Shapes[Random() % 4];
    }
    EXPECT(tryMergeLine(To, From, Changed));
    for (unsigned I = 0; I < LineSize; ++I)
      EXPECT(To[I] == (Changed[I / 64] >> I % 64 & 1 ? From[I] : 0));
    EXPECT(tryCopyLine(To, From) && memcmp(To, From, LineSize) == 0);
  }
}

static void survives() {
  u8 Line[LineSize] = {};
  u64 Word = 0;
  EXPECT(!tryCopyLine(Line, mapPage(PROT_NONE)));
  EXPECT(!tryCopyLine(Line, mapPage(PROT_READ, memfd_create("empty", 0))));
  EXPECT(!tryMergeLine(mapPage(PROT_READ), Line, {0, 0, 0, 1}));
  EXPECT(tryMergeLine(mapPage(PROT_READ), Line, {}));
  EXPECT(!tryLoad(toAddress(mapOwn(1)), Word) && !tryLoad(~u64{0}, Word));
  u8 *Page = mapPage(PROT_READ);
  EXPECT(tryLoad(toAddress(Page), Word));
  munmap(Page, PageSize);
  EXPECT(!tryLoad(toAddress(Page), Word));
}

/// As compiled host code calls sigaction.
static struct sigaction setAction(const struct sigaction &New) {
  struct sigaction Old = {};
  const u64 Words[] = {SIGSEGV, toAddress(&New), toAddress(&Old)};
  u64 Token = beforeHostCall(rowNamed("sigaction"), Words, 3, Caller::Host);
  afterHostCall(rowNamed("sigaction"), Words, sigaction(SIGSEGV, &New, &Old),
                Token);
  return Old;
}

static void fault() { *static_cast<volatile u8 *>(mapPage(PROT_NONE)) = 1; }

static int statusOf(void (*Child)()) {
  if (fork() == 0) {
    Child();
    _exit(0);
  }
  int Status = 0;
  wait(&Status);
  return WIFSIGNALED(Status) ? -WTERMSIG(Status) : WEXITSTATUS(Status);
}

static void ignores() {
  struct sigaction Ignore = {};
  Ignore.sa_handler = SIG_IGN;
  EXPECT(setAction(Ignore).sa_handler == SIG_DFL);
  raise(SIGSEGV);
}

static void handlesOnce() {
  static u8 Stack[1 << 16];
  static int Calls;
  stack_t Alternate{Stack, 0, sizeof(Stack)};
  sigaltstack(&Alternate, nullptr);
  struct sigaction Once = {};
  Once.sa_flags = SA_ONSTACK | SA_RESETHAND;
  sigaddset(&Once.sa_mask, SIGUSR1);
  Once.sa_handler = [](int) {
    sigset_t Mask;
    sigprocmask(SIG_BLOCK, nullptr, &Mask);
    EXPECT(sigismember(&Mask, SIGUSR1) && ++Calls == 1);
    EXPECT((Range{toAddress(Stack), sizeof(Stack)}.contains(toAddress(&Mask))));
  };
  setAction(Once);
  EXPECT(setAction(Once).sa_handler == Once.sa_handler);
  survives();
  raise(SIGSEGV);
  EXPECT(Calls == 1);
  survives();
  fault();
}

static void loadsWhileBlocked() {
  sigset_t All;
  sigfillset(&All);
  sigprocmask(SIG_SETMASK, &All, nullptr);
  u64 Word = 0;
  EXPECT(!tryLoad(PageSize, Word) && tryLoad(toAddress(&All), Word));
}

int main() {
  const rlimit NoCore{};
  setrlimit(RLIMIT_CORE, &NoCore);
  armFaultHandler();
  merges();
  survives();
  EXPECT(statusOf(fault) == -SIGSEGV);
  EXPECT(statusOf([] { raise(SIGBUS); }) == -SIGBUS);
  EXPECT(statusOf(ignores) == 0);
  EXPECT(statusOf([] { ignores(), fault(); }) == -SIGSEGV);
  EXPECT(statusOf(handlesOnce) == -SIGSEGV);
  EXPECT(statusOf(loadsWhileBlocked) == 0);
}
