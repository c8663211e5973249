// Keeps a record of each loaded module. Records change only under the loader's
// lock. Readers find one through the shadow of a page, which is set (release)
// after the record is complete.

#include "runtime/host/Modules.h"
#include "runtime/host/Fatal.h"
#include "runtime/host/Faults.h"
#include "runtime/host/GuardsVariables.h"
#include "runtime/host/KeepErrno.h"
#include "runtime/host/Marks.h"
#include "runtime/host/ModuleLayout.h"
#include "runtime/host/Provenance.h"
#include "runtime/protocol/Syscall.h"

#include <csignal>
#include <dlfcn.h>
#include <new>
#include <sys/auxv.h>
#include <utility>

namespace mvx {
namespace {

struct LoadedModule {
  ModuleLayout Layout;
  bool Present = true;
  bool Seen = true;
  bool Vouched = false;
  // Of an attached module.
  Range State = {};
  std::span<const GuardedGlobal> Globals = {};
  u8 *NotCode = nullptr;
  std::atomic<std::atomic<u8> *> Alerts = nullptr;
};

} // namespace

MVX_STATE WatchedLink WatchedLinks[MaxModules + 1];
MVX_STATE u8 CodeFilter[FilterSize];
MVX_STATE std::atomic<u8> RaisedAlerts;
MVX_STATE std::atomic<u64> ModuleChanges;

MVX_STATE static LoadedModule *Records;
MVX_STATE static std::atomic<unsigned> RecordCount;
/// Includes those whose broadcast is under way.
MVX_STATE static std::atomic<u8> WantedAlerts;
MVX_STATE static std::atomic<unsigned> Broadcasts;
MVX_STATE static bool GuardsGlobals;
/// Addresses that were found to start a function.
MVX_STATE static std::atomic<u64> KnownEntries[1024];

static std::span<LoadedModule> records() {
  unsigned Count = RecordCount;
  return {Records, Count};
}

static LoadedModule *moduleAt(u64 Address) {
  ChunkShadow *Shadow = findShadow(Address);
  u16 Number =
      Shadow ? Shadow->module(Address).load(std::memory_order_acquire) : 0;
  return Number ? &Records[Number - 1] : nullptr;
}

static LoadedModule *moduleWithCode(u64 Address) {
  LoadedModule *Found = moduleAt(Address);
  if (Found)
    for (Range Code : Found->Layout.code())
      if (Code.contains(Address))
        return Found;
  return nullptr;
}

bool isCode(u64 Word) { return moduleWithCode(Word & CodePointerBits); }

bool isFunctionEntry(u64 Address) {
  std::atomic<u64> &Known =
      KnownEntries[Address / 16 % std::size(KnownEntries)];
  if (Known.load(std::memory_order_relaxed) == Address)
    return Address != 0;
  LoadedModule *Found = moduleWithCode(Address);
  if (!Found || !Found->Layout.startsFunction(Address))
    return false;
  Known.store(Address, std::memory_order_relaxed);
  return true;
}

static bool isRecordedAsProtected(Range Bytes) {
  for (u64 Page = alignDown(Bytes.Begin, PageSize);
       Page < AddressLimit && Bytes.overlaps({Page, PageSize});
       Page += PageSize)
    if (LoadedModule *Found = moduleAt(Page))
      if (Found->Layout.readOnly().overlaps(Bytes) ||
          Found->State.overlaps(Bytes))
        return true;
  return false;
}

bool overlapsProtected(Range Bytes) {
  if (!isRecordedAsProtected(Bytes))
    return false;
  // Another thread may have unloaded the module and reused its addresses.
  refreshModules();
  return isRecordedAsProtected(Bytes);
}

static void setPages(Range Bytes, const LoadedModule *Owner) {
  auto Number = static_cast<u16>(Owner ? Owner - Records + 1 : 0);
  for (u64 Page = alignDown(Bytes.Begin, PageSize); Page < Bytes.end();
       Page += PageSize)
    shadowOf(Page).module(Page).store(Number, std::memory_order_release);
}

static void countInFilters(Range Code, int Change) {
  for (u64 At = alignDown(Code.Begin, u64{1} << FilterShift); At < Code.end();
       At += u64{1} << FilterShift) {
    u8 &Count = CodeFilter[filterIndex(At)];
    if (Count != UINT8_MAX) // From there on, it is not known when to stop.
      Count += Change;
    for (LoadedModule &Each : records())
      if (Each.NotCode)
        Each.NotCode[filterIndex(At)] = Count == 0;
  }
}

static LoadedModule *findRecord(const dl_phdr_info &Info) {
  for (LoadedModule &Each : records())
    if (Each.Present && Each.Layout.describes(Info))
      return &Each;
  return nullptr;
}

static void addRecord(const dl_phdr_info &Info) {
  if (!Records)
    Records =
        static_cast<LoadedModule *>(mapOwn(MaxModules * sizeof(LoadedModule)));
  unsigned Index = 0;
  while (Index < RecordCount && Records[Index].Present)
    ++Index;
  if (Index == MaxModules)
    fatal("more than %u shared libraries are loaded; load fewer", MaxModules);
  auto *New = new (&Records[Index]) LoadedModule{ModuleLayout(Info)};
  if (Index == RecordCount)
    ++RecordCount;
  for (Range Bytes : New->Layout.readOnly())
    setPages(Bytes, New);
  for (Range Code : New->Layout.code()) {
    setPages(Code, New);
    countInFilters(Code, +1);
  }
}

static void removeRecord(LoadedModule &Old) {
  Old.Present = false;
  Old.Globals = {};
  Old.NotCode = nullptr;
  Old.Alerts = nullptr;
  setPages(Old.State, nullptr);
  for (Range Bytes : Old.Layout.readOnly())
    setPages(Bytes, nullptr);
  for (Range Code : Old.Layout.code()) {
    setPages(Code, nullptr);
    countInFilters(Code, -1);
    forgetExposed(Code);
  }
  for (std::atomic<u64> &Known : KnownEntries)
    Known.store(0, std::memory_order_relaxed);
  // A page that is mapped again may have marks of its new owner.
  eachMarkedLine(Old.Layout.span(), [](u64 Line, u32) {
    if (!isReadable(Line))
      removeMarks({Line, LineSize});
  });
}

/// The loader lists a module before it relocates it, and lets it be found by
/// address only afterwards.
static const link_map *relocatedMap(u64 Address) {
  dl_find_object Found;
  return _dl_find_object(toPointer<void>(Address), &Found) == 0
             ? Found.dlfo_link_map
             : nullptr;
}

/// Stops short of a module that is not vouched for yet, so that
/// refreshModules() keeps coming back until it is.
static void watchLinks() {
  const u64 Loader = getauxval(AT_BASE);
  const link_map *Map = relocatedMap(toAddress(&watchLinks));
  while (Map && Map->l_prev)
    Map = Map->l_prev;

  // What comes before the loader in the list was there from the start.
  const link_map *First = Map;
  for (; Map; Map = Map->l_next)
    if (Loader != 0 && Map->l_addr == Loader)
      First = Map;

  auto IsPending = [](const link_map *Link) {
    return std::ranges::any_of(records(), [&](const LoadedModule &Each) {
      return Each.Present && !Each.Vouched &&
             Each.Layout.span().contains(toAddress(Link->l_ld));
    });
  };
  WatchedLink *Link = WatchedLinks;
  for (Map = First; Map && !IsPending(Map); Map = Map->l_next, ++Link) {
    Link->Dynamic = Map->l_ld;
    Link->Map = Map;
  }
  Link->Map = nullptr;
}

static void rescanLocked() {
  for (LoadedModule &Each : records())
    Each.Seen = false;
  eachLoadedModule([](const dl_phdr_info &Info) {
    if (LoadedModule *Known = findRecord(Info))
      Known->Seen = true;
    return true;
  });
  for (LoadedModule &Each : records())
    if (Each.Present && !Each.Seen)
      removeRecord(Each);
  eachLoadedModule([](const dl_phdr_info &Info) {
    if (!findRecord(Info))
      addRecord(Info);
    return true;
  });
  // Only now, since a relocation can point into any module.
  for (LoadedModule &Each : records()) {
    if (Each.Present && !Each.Vouched &&
        relocatedMap(Each.Layout.span().Begin)) {
      Each.Layout.eachRelocatedSlot(vouchSlot);
      Each.Vouched = true;
    }
  }
  ++ModuleChanges;
  watchLinks();
}

/// The loader's lock keeps modules mapped and other threads out. It is
/// recursive, so signal handlers must be kept out as well.
template <typename Action> static void withLoaderLock(Action Act) {
  KeepErrno Errno;
  const u64 All = ~u64{0};
  u64 Before = 0;
  systemCall(SYS_rt_sigprocmask, SIG_SETMASK, &All, &Before, sizeof(All));
  eachLoadedModule([&](const dl_phdr_info &) {
    Act();
    return false;
  });
  systemCall(SYS_rt_sigprocmask, SIG_SETMASK, &Before, nullptr, sizeof(All));
}

void rescanModules() { withLoaderLock(rescanLocked); }

static LoadedModule &recordOf(const Attachment &Attached) {
  for (LoadedModule &Each : records())
    if (Each.Present && Each.Layout.span().contains(Attached.State))
      return Each;
  fatal("a protected module is not in the loader's list; load it with dlopen");
}

static void guardGlobals(const LoadedModule &Record) {
  for (const GuardedGlobal &Each : Record.Globals)
    guardGlobal(Each.bytes());
}

void guardGlobalsOfModules() {
  withLoaderLock([] {
    GuardsGlobals = true;
    std::ranges::for_each(records(), guardGlobals);
  });
}

const GuardedGlobal *guardedGlobalAt(u64 Address) {
  for (LoadedModule &Record : records())
    if (Record.Present && Record.Layout.span().contains(Address))
      for (const GuardedGlobal &Each : Record.Globals)
        if (Each.bytes().Begin == Address)
          return &Each;
  return nullptr;
}

void attachModule(const Attachment &New) {
  withLoaderLock([&] {
    rescanLocked();
    LoadedModule &Record = recordOf(New);
    if (Record.NotCode)
      return;
    Record.State = New.State;
    setPages(New.State, &Record);
    for (const u64 *Slot = New.StaticSlots; Slot && *Slot; ++Slot)
      vouchSlot(*Slot);
    for (u64 Code : New.Exposed)
      expose(Code);
    Record.Globals = New.Globals;
    if (GuardsGlobals)
      guardGlobals(Record);

    Record.Alerts = New.Alerts;
    *New.Alerts |= WantedAlerts;
    Record.NotCode = New.NotCode;
    std::ranges::transform(CodeFilter, New.NotCode,
                           [](u8 Count) { return Count == 0; });
  });
}

void detachModule(const Attachment &Old) {
  withLoaderLock([&] {
    LoadedModule &Record = recordOf(Old);
    for (const GuardedGlobal &Each : std::exchange(Record.Globals, {}))
      unguardGlobal(Each.bytes());
    Record.NotCode = nullptr;
    Record.Alerts = nullptr;
  });
  // If the process is exiting, the module's code may yet run.
  std::fill_n(Old.NotCode, FilterSize, 0);
  *Old.Alerts |= alert::Tainted | alert::Secret | alert::Variadic;
  // If not, its memory is about to go.
  while (Broadcasts != 0)
    systemCall(SYS_sched_yield);
}

void broadcastAlert(u8 Alert) {
  WantedAlerts |= Alert;
  ++Broadcasts;
  for (LoadedModule &Each : records())
    if (std::atomic<u8> *Alerts = Each.Alerts)
      *Alerts |= Alert;
  --Broadcasts;
  RaisedAlerts |= Alert;
}

} // namespace mvx
